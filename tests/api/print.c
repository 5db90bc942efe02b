/* api_print DESCRIPTION HEX: prints the arguments in those bytes, one a line.
 * api_print SEED: prints random bytes by damaged descriptions of all functions. */
#include "api/api.h"
#include "api/arguments.h"
#include "api/description.h"
#include "check.h"

#include <string.h>

static void print_one(const char *description, const char *hex)
{
    char *text;
    int size = asprintf(&text, "f%c%s", 0, description);
    CHECK(size > 0);
    unsigned char bytes[GT_MAX_ARGUMENT_BYTES];
    size_t count = 0;
    for (; hex[2 * count]; count++)
        bytes[count] =
            (unsigned char)strtoul((char[]){hex[2 * count], hex[2 * count + 1], 0}, NULL, 16);
    struct gt_argument_printer *printer = gt_argument_printer_open(text, (size_t)size);
    const struct gt_argument *arguments;
    count = gt_print_arguments(printer, bytes, count, &arguments);
    for (size_t i = 0; i < count; i++)
        printf("%s %s = %s\n", arguments[i].type, arguments[i].name, arguments[i].value);
    gt_argument_printer_close(printer);
    free(text);
}

static size_t print_random(const char *text, size_t text_size, unsigned *seed)
{
    /* Exact allocations, so that a sanitizer sees any read past their ends. */
    size_t size = 1 + (size_t)rand_r(seed) % 300, printed = 0;
    unsigned char *bytes = malloc(size);
    char *copy = malloc(text_size);
    CHECK(bytes && copy);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(rand_r(seed) % 2 ? 0 : rand_r(seed) % 3 ? 8 : rand_r(seed));
    struct gt_argument_printer *printer =
        gt_argument_printer_open(memcpy(copy, text, text_size), text_size);
    const struct gt_argument *arguments;
    size_t count = gt_print_arguments(printer, bytes, size, &arguments);
    for (size_t i = 0; i < count; i++)
        printed +=
            strlen(arguments[i].name) + strlen(arguments[i].type) + strlen(arguments[i].value);
    gt_argument_printer_close(printer);
    free(copy);
    free(bytes);
    return printed;
}

int main(int argc, char **argv)
{
    static const char marks[] = ";;\n:  *[=0199";
    if (argc == 3) {
        print_one(argv[1], argv[2]);
        return 0;
    }
    CHECK(argc == 2);
    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    size_t printed = 0;
    for (uint32_t id = 1; id < GT_FN_COUNT; id++) {
        size_t size;
        char *text = gt_function_text(id, &size);
        for (int round = 0; round < 8; round++) {
            printed +=
                print_random(text, round % 4 == 3 ? 1 + (size_t)rand_r(&seed) % size : size, &seed);
            for (int i = 0; i < 3; i++)
                text[(size_t)rand_r(&seed) % (i ? size : GT_MIN(size, 200U))] =
                    marks[(size_t)rand_r(&seed) % sizeof marks];
        }
        free(text);
    }
    printf("%zu\n", printed);
    return 0;
}
