#include "support/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static const char ELLIPSIS[] = "...";
static const char ANONYMOUS[] = "(anonymous namespace)::";
enum { ELLIPSIS_WIDTH = sizeof ELLIPSIS - 1, DEEPEST_ARGUMENTS = 4 };

/* The length of the well-formed character at the start, or 0. */
static size_t decode(const char *bytes, size_t size, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)bytes[0];
    *character = first;
    if (first < 0x80)
        return 1;
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc0 || first > 0xf4 || length > size)
        return 0;
    uint32_t value = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((uint8_t)bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | ((uint8_t)bytes[i] & 0x3f);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < smallest[length] || value > 0x10ffff || surrogate ? 0 : length;
}

static bool steers_terminal(uint32_t c)
{
    return c < ' ' || (c >= 0x7f && c <= 0x9f) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* How many bytes at the start can stay as they are, one character's at most. */
static size_t plain_length(const char *bytes, size_t size, bool for_terminal)
{
    uint32_t c;
    size_t length = decode(bytes, size, &c);
    bool like_escape = c == '\\' && size >= 4 && bytes[1] == 'x' && isxdigit((uint8_t)bytes[2]) &&
                       isxdigit((uint8_t)bytes[3]);
    return (for_terminal ? steers_terminal(c) : !c || like_escape) ? 0 : length;
}

static char *escape(const char *bytes, size_t size, bool for_terminal)
{
    gt_buffer out = {0};
    GT_RESERVE(&out, size + 1);
    for (size_t at = 0; at < size;) {
        size_t length = plain_length(bytes + at, size - at, for_terminal);
        if (length)
            gt_append(&out, bytes + at, length);
        else
            snprintf(gt_append(&out, NULL, 4), 5, "\\x%02x", (uint8_t)bytes[at]);
        at += GT_MAX(length, 1);
    }
    out.items[out.count] = '\0';
    return (char *)out.items;
}

char *gt_utf8(const char *bytes, size_t size)
{
    return escape(bytes, size, false);
}

char *gt_printable(const char *bytes, size_t size)
{
    return escape(bytes, size, true);
}

bool gt_is_utf8(const char *bytes, size_t size)
{
    size_t at = 0;
    while (at < size && bytes[at] && (uint8_t)bytes[at] < 0x80 && bytes[at] != '\\')
        at++;
    for (size_t length; at < size; at += length)
        if (!(length = plain_length(bytes + at, size - at, false)))
            return false;
    return true;
}

void gt_write_json_text(FILE *out, const char *json)
{
    const char *end = json + strlen(json), *unwritten = json;
    for (size_t length; json < end; json += GT_MAX(length, 1)) {
        uint32_t c;
        length = decode(json, (size_t)(end - json), &c);
        if (c >= ' ' && steers_terminal(c)) {
            fwrite(unwritten, 1, (size_t)(json - unwritten), out);
            fprintf(out, "\\u%04x", c);
            unwritten = json + length;
        }
    }
    fputs(unwritten, out);
}

/* wcwidth would need a UTF-8 locale, which containers often lack. */
static size_t columns(uint32_t c)
{
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    for (size_t i = 0; i < GT_COUNT(wide) && c >= wide[i][0]; i++)
        if (c <= wide[i][1])
            return 2;
    return c >= 0x300 && c <= 0x36f ? 0 : 1;
}

/* Takes characters for as long as they fit in *width, and leaves there the columns that they use.
 */
static size_t fitting_bytes(const char *text, size_t *width)
{
    size_t at = 0, used = 0, size = strlen(text);
    while (at < size) {
        uint32_t c;
        size_t length = decode(text + at, size - at, &c);
        if (used + columns(c) > *width)
            break;
        used += columns(c);
        at += GT_MAX(length, 1);
    }
    *width = used;
    return at;
}

size_t gt_text_width(const char *text)
{
    size_t width = SIZE_MAX;
    fitting_bytes(text, &width);
    return width;
}

static void remove_span(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

static void drop_parameters(char *name)
{
    size_t at = strlen(name);
    if (!at || name[at - 1] != ')')
        return;
    for (int depth = 0; at--;) {
        depth += (name[at] == ')') - (name[at] == '(');
        if (!depth && at && name[at - 1] != ' ')
            name[at] = '\0';
        if (!depth)
            return;
    }
}

static void drop_namespaces(char *name)
{
    char *out = name;
    for (const char *in = name; *in;) {
        const char *word_end = in;
        while (isalnum((uint8_t)*word_end) || *word_end == '_')
            word_end++;
        if (!strncmp(in, ANONYMOUS, sizeof ANONYMOUS - 1))
            in += sizeof ANONYMOUS - 1;
        else if (word_end > in && !strncmp(word_end, "::", 2))
            in = word_end + 2;
        else
            do
                *out++ = *in++;
            while (in < word_end);
    }
    *out = '\0';
}

/* Empties the template argument lists that lie deeper than kept levels. */
static void drop_arguments(char *name, int kept)
{
    char *out = name;
    int depth = 0;
    for (const char *in = name; *in; in++) {
        depth -= *in == '>' && depth;
        if (depth <= kept)
            *out++ = *in;
        depth += *in == '<';
    }
    *out = '\0';
}

char *gt_short_name(const char *name, size_t width)
{
    char *text = gt_printable(name, strlen(name));
    if (gt_text_width(text) > width && !strncmp(text, "void ", strlen("void ")))
        remove_span(text, text + strlen("void "));
    if (gt_text_width(text) > width)
        drop_parameters(text);
    if (gt_text_width(text) > width)
        drop_namespaces(text);
    /* The outermost arguments stay: they are what tells one elementwise kernel from another. */
    for (int kept = DEEPEST_ARGUMENTS; kept > 0 && gt_text_width(text) > width; kept--)
        drop_arguments(text, kept);
    if (gt_text_width(text) > width) {
        size_t room = width - ELLIPSIS_WIDTH;
        char *cut = gt_format("%.*s%s", (int)fitting_bytes(text, &room), text, ELLIPSIS);
        free(text);
        return cut;
    }
    return text;
}

/* Three significant digits, in the first unit that keeps the number below 1000. */
static struct gt_figure scaled(uint64_t amount, double step, const char *const *units)
{
    struct gt_figure figure;
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

struct gt_figure gt_time_text(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    uint64_t seconds = ns / GT_SECOND, minutes = seconds / 60;
    if (minutes < 10)
        return scaled(ns, 1000, units);
    struct gt_figure figure;
    if (minutes < 60)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " min %02" PRIu64 " s", minutes,
                 seconds % 60);
    else
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " h %02" PRIu64 " min", minutes / 60,
                 minutes % 60);
    return figure;
}

struct gt_figure gt_bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return scaled(bytes, 1024, units);
}

struct gt_figure gt_count_text(uint64_t count)
{
    char digits[24];
    struct gt_figure figure = {{0}};
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int in = 0, out = 0; in < length; in++) {
        if (in && (length - in) % 3 == 0)
            figure.text[out++] = ',';
        figure.text[out++] = digits[in];
    }
    return figure;
}

struct gt_figure gt_share_text(double part, double whole)
{
    struct gt_figure figure = {"-"};
    if (whole > 0)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * part / whole);
    return figure;
}
