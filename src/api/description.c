#include "api/description.h"

#include <stdlib.h>
#include <string.h>

/* Far above what any vendor's function needs. */
enum { MAX_TYPES = 512, MAX_MEMBERS = 4096, MAX_NUMBER = 1 << 16, WORD = 8 };

static const char const_prefix[] = "const ";
static const struct gt_type opaque = {.name = "", .values = ""};

struct parser {
    struct gt_type *types;
    size_t type_count;
    struct gt_member *next_member;
};

const char *gt_word_end(const char *word)
{
    return word + strcspn(word, " ;\n");
}

struct gt_member_text gt_split_member(const char *text)
{
    struct gt_member_text member = {.base = text, .end = text + strcspn(text, ";\n")};
    const char *notes = memmem(text, (size_t)(member.end - text), " :", 2);
    member.name = member.name_end = notes ? notes : member.end;
    while (member.name > text && member.name[-1] != ' ')
        member.name--;
    if (member.name - text > (ptrdiff_t)strlen(const_prefix) &&
        strncmp(text, const_prefix, strlen(const_prefix)) == 0)
        member.base += strlen(const_prefix);
    member.base_end = member.base;
    while (member.base_end + 1 < member.name && *member.base_end != '*' && *member.base_end != '[')
        member.base_end++;
    return member;
}

const char *gt_member_note(const struct gt_member_text *member, const char *note)
{
    const char *found =
        memmem(member->name_end, (size_t)(member->end - member->name_end), note, strlen(note));
    return found ? found + strlen(note) : NULL;
}

static bool equals(const char *name, const char *begin, const char *end)
{
    return strncmp(name, begin, (size_t)(end - begin)) == 0 && !name[end - begin];
}

static uint32_t number(const char *text)
{
    uint32_t value = 0;
    while (text && *text >= '0' && *text <= '9' && value < MAX_NUMBER)
        value = value * 10 + (uint32_t)(*text++ - '0');
    return value;
}

static const struct gt_type *find_type(const struct parser *parser, const char *name,
                                       const char *end)
{
    for (size_t i = 0; i < parser->type_count; i++)
        if (equals(parser->types[i].name, name, end))
            return &parser->types[i];
    return &opaque;
}

/* Ends the member's spelling and name in place, and returns the name of its count, if any. */
static const char *parse_member(const struct parser *parser, char *text, struct gt_member *member)
{
    struct gt_member_text parts = gt_split_member(text);
    const char *naming = gt_member_note(&parts, " :as=");
    const char *count = gt_member_note(&parts, " :count=");
    *member = (struct gt_member){
        .name = parts.name,
        .spelling = text,
        .type = find_type(parser, parts.base, parts.base_end),
        .fixed_count = number(count),
        .offset = number(gt_member_note(&parts, " :at=")),
        .shift = (uint8_t)number(gt_member_note(&parts, " :shift=")),
        .bits = (uint8_t)number(gt_member_note(&parts, " :bits=")),
        .is_const = parts.base != text,
        .is_status = gt_member_note(&parts, " :status"),
        .is_binary = gt_member_note(&parts, " :binary"),
        .is_pairs = gt_member_note(&parts, " :pairs"),
        .is_unfollowed = gt_member_note(&parts, " :unfollowed"),
    };
    member->naming = naming ? find_type(parser, naming, gt_word_end(naming)) : member->type;
    for (const char *at = parts.base_end; at < parts.name; at++) {
        member->pointers += *at == '*';
        if (*at == '[')
            member->length = number(at + 1);
    }
    if (parts.name > text)
        text[parts.name - 1 - text] = '\0';
    text[parts.name_end - text] = '\0';
    return count;
}

/* Parses a list that is separated by semicolons, and returns its length. */
static uint32_t parse_members(struct parser *parser, char *list)
{
    enum { MAX_COUNTED = 16 };
    struct {
        struct gt_member *array;
        const char *count;
    } counted[MAX_COUNTED];
    size_t counted_count = 0;
    struct gt_member *first = parser->next_member;
    while (list && *list) {
        char *text = strsep(&list, ";");
        struct gt_member *member = parser->next_member++;
        const char *count = parse_member(parser, text + strspn(text, " "), member);
        if (count && counted_count < MAX_COUNTED) {
            counted[counted_count].array = member;
            counted[counted_count++].count = count;
        }
    }
    for (size_t i = 0; i < counted_count; i++)
        for (const struct gt_member *member = first; member < parser->next_member; member++)
            if (equals(member->name, counted[i].count, gt_word_end(counted[i].count)))
                counted[i].array->count = member;
    return (uint32_t)(parser->next_member - first);
}

/* "name: kind size; ..." The rest of the line is left in values. */
static struct gt_type parse_type_head(char *line)
{
    static const char *const kinds[] = {"",      "signed",  "unsigned", "char",
                                        "float", "address", "stream",   "enum",
                                        "flags", "struct",  "union"};
    struct gt_type type = {.name = strsep(&line, ":"), .values = ""};
    const char *kind = strsep(&line, ";");
    if (!kind)
        return type;
    kind += strspn(kind, " ");
    const char *kind_end = gt_word_end(kind);
    for (size_t i = 1; i < GT_COUNT(kinds); i++)
        if (equals(kinds[i], kind, kind_end))
            type.kind = (enum gt_type_kind)i;
    type.size = number(kind_end + strspn(kind_end, " "));
    if (line)
        type.values = line;
    return type;
}

static void place(struct gt_description *description, struct gt_member *member)
{
    member->offset = description->fixed_bytes;
    description->fixed_bytes += (gt_value_size(member, member->pointers) + WORD - 1) / WORD * WORD;
}

static void parse(struct gt_description *description, struct parser *parser, char *lines)
{
    char *signature = strsep(&lines, "\n");
    while (lines)
        parser->types[parser->type_count++] = parse_type_head(strsep(&lines, "\n"));
    for (struct gt_type *type = parser->types; type < parser->types + parser->type_count; type++) {
        if (!gt_is_record(type) || !*type->values)
            continue;
        type->members = parser->next_member;
        type->member_count = parse_members(parser, signature + (type->values - signature));
        type->values = "";
    }

    struct gt_member *members = parser->next_member;
    uint32_t count = parse_members(parser, signature);
    if (!count)
        return;
    description->result = members;
    description->parameters = members + 1;
    description->parameter_count = count - 1;
    for (uint32_t i = 1; i < count; i++)
        place(description, &members[i]);
    if (!members->is_status)
        place(description, members);
}

struct gt_description *gt_describe(const char *text, size_t size)
{
    size_t name_size = strnlen(text, size) + 1;
    if (name_size > size)
        return NULL;
    text += name_size;
    size = strnlen(text, size - name_size);

    size_t types = 0, members = 1;
    for (size_t i = 0; i < size; i++) {
        types += text[i] == '\n';
        members += text[i] == ';';
    }
    if (types > MAX_TYPES || members > MAX_MEMBERS)
        return NULL;
    struct gt_description *description =
        calloc(1, sizeof *description + types * sizeof(struct gt_type) +
                      members * sizeof(struct gt_member) + size + 1);
    if (!description)
        return NULL;
    struct parser parser = {.types = (struct gt_type *)(description + 1)};
    parser.next_member = (struct gt_member *)(parser.types + types);
    parse(description, &parser, memcpy(parser.next_member + members, text, size));
    return description;
}
