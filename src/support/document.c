#include "support/document.h"

#include "base/file.h"
#include "support/memory.h"

#include <errno.h>
#include <iconv.h>

enum { MOST_DEPTH = 8, GROWTH_IN_UTF8 = 2 };

size_t gt_line_at(const char *text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

static char *decode(const char *path, char *bytes, size_t size, struct gt_error *error)
{
    bool is_wide = !strncmp(bytes, "\xff\xfe", 2) || !strncmp(bytes, "\xfe\xff", 2);
    iconv_t converter = iconv_open("UTF-8", is_wide ? "UTF-16" : "UTF-8");
    if (converter == (iconv_t)-1) { // NOLINT(performance-no-int-to-ptr): iconv's sign of failure
        gt_fail(error, "cannot decode %s: %m", path);
        return NULL;
    }
    size_t mark = strncmp(bytes, "\xef\xbb\xbf", 3) ? 0 : 3, room = GROWTH_IN_UTF8 * size;
    char *from = bytes + mark, *text = gt_zeroed(room + 1, 1), *to = text;
    size -= mark;
    bool is_text =
        iconv(converter, &from, &size, &to, &room) != (size_t)-1 && text + strlen(text) == to;
    iconv_close(converter);
    for (char *end = text; (end = strchr(end, '\r')); end++)
        *end = end[1] == '\n' ? '\r' : '\n';
    if (is_text)
        return text;
    gt_fail(error, "%s:%zu: is not text in UTF-8 or UTF-16", path, gt_line_at(text, SIZE_MAX));
    free(text);
    return NULL;
}

char *gt_load_text(const char *path, size_t most_mebibytes, struct gt_error *error)
{
    size_t most = most_mebibytes << 20;
    char *bytes = gt_zeroed(most + 2, 1), *text = NULL;
    errno = 0;
    size_t size = gt_read_file(path, bytes, most + 2);
    if (errno)
        gt_fail(error, "cannot read %s: %m", path);
    else if (size > most)
        gt_fail(error, "%s is larger than the limit of %zu MiB", path, most_mebibytes);
    else
        text = decode(path, bytes, size, error);
    free(bytes);
    return text;
}

#if GT_HAVE_YAML
/* libyaml's time grows with the square of the depth. */
static bool is_shallow(yaml_parser_t *parser)
{
    for (int depth = 0, type = 0; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return false;
        type = (int)event.type;
        parser->problem_mark = event.start_mark;
        yaml_event_delete(&event);
        depth += (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) -
                 (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
        if (depth > MOST_DEPTH) {
            parser->problem = "nesting too deep";
            return false;
        }
    }
    return true;
}

bool gt_parse_yaml(const char *path, const char *text, yaml_document_t *document,
                   struct gt_error *error)
{
    bool is_good = true;
    for (int loads = 0; is_good && loads <= 1; loads++) {
        yaml_parser_t parser;
        gt_allocated(yaml_parser_initialize(&parser) ? &parser : NULL);
        yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
        is_good = loads ? yaml_parser_load(&parser, document) : is_shallow(&parser);
        if (!is_good)
            gt_fail(error, "%s:%zu: %s", path,
                    parser.error == YAML_READER_ERROR ? gt_line_at(text, parser.problem_offset)
                                                      : parser.problem_mark.line + 1,
                    parser.problem ? parser.problem : "cannot be parsed");
        yaml_parser_delete(&parser);
    }
    return is_good;
}
#endif
