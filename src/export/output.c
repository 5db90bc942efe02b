#include "export/output.h"

#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <unistd.h>

enum { BUFFER_SIZE = 256 << 10, LONGEST_ESCAPE = sizeof "\\u0000" - 1 };
static const char HEX_DIGITS[] = "0123456789abcdef";

enum { FOUR_DIGITS = 10000, EIGHT_DIGITS = FOUR_DIGITS * FOUR_DIGITS };
/* "0000" to "9999". */
static char fours[FOUR_DIGITS][4];

void gt_prepare_digits(void)
{
    for (int value = 0; value < FOUR_DIGITS; value++)
        for (int place = 3, rest = value; place >= 0; place--, rest /= 10)
            fours[value][place] = (char)('0' + rest % 10);
}

static void open_descriptor(struct gt_output *out, struct gt_job *job, int descriptor)
{
    if (descriptor < 0)
        gt_job_fail(job, "cannot write %s: %m", job->path);
    *out = (struct gt_output){.job = job, .descriptor = descriptor};
    out->start = out->at = gt_allocated(malloc(BUFFER_SIZE));
    out->limit = out->start + BUFFER_SIZE;
}

void gt_output_open_path(struct gt_output *out, struct gt_job *job, const char *path)
{
    open_descriptor(out, job, path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1);
}

void gt_output_open(struct gt_output *out, struct gt_job *job, const char *name)
{
    if (name) {
        char *path = gt_job_path(job, name);
        gt_output_open_path(out, job, path);
        free(path);
    } else if (gt_standard_stream(job->path) >= 0) {
        open_descriptor(out, job, dup(gt_standard_stream(job->path)));
    } else {
        gt_output_open_path(out, job, job->path);
    }
}

static void flush(struct gt_output *out)
{
    for (const char *from = out->start; from < out->at && gt_job_goes_on(out->job);) {
        ssize_t written = write(out->descriptor, from, out->at - from);
        if (written < 0 && errno != EINTR)
            gt_job_fail(out->job, "cannot write %s: %m", out->job->path);
        from += GT_MAX(written, 0);
    }
    out->at = out->start;
}

void gt_make_room(struct gt_output *out, size_t size)
{
    if (out->job)
        flush(out);
    size_t used = (uintptr_t)out->at - (uintptr_t)out->start;
    size_t capacity = (uintptr_t)out->limit - (uintptr_t)out->start;
    if (used + size > capacity)
        out->start = gt_grow(out->start, &capacity, used + size, 1);
    out->at = out->start + used;
    out->limit = out->start + capacity;
}

void gt_output_close(struct gt_output *out)
{
    if (out->job) {
        flush(out);
        if (out->descriptor >= 0 && close(out->descriptor))
            gt_job_fail(out->job, "cannot write %s: %m", out->job->path);
    }
    free(out->start);
    *out = (struct gt_output){0};
}

void gt_print(struct gt_output *out, const char *format, ...)
{
    for (size_t extra = 0;;) {
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(gt_room(out, extra), GT_ROW_ROOM + extra, format, arguments);
        va_end(arguments);
        if ((size_t)GT_MAX(size, 0) < GT_ROW_ROOM + extra) {
            out->at += GT_MAX(size, 0);
            return;
        }
        extra = (size_t)size;
    }
}

static void write_valid_json(struct gt_output *out, const char *text, size_t size)
{
    char *at = gt_room(out, size * LONGEST_ESCAPE);
    *at++ = '"';
    for (size_t i = 0; i < size; i++) {
        uint8_t c = (uint8_t)text[i];
        /* Perfetto's parser takes no bare DEL, and runs past a quote that follows a backslash. */
        if (c < ' ' || c == '\x7f' || (c == '\\' && i + 1 == size)) {
            at = gt_put(at, "\\u00");
            *at++ = HEX_DIGITS[c >> 4];
            *at++ = HEX_DIGITS[c & 0xf];
            continue;
        }
        if (c == '"' || c == '\\')
            *at++ = '\\';
        *at++ = (char)c;
    }
    *at++ = '"';
    out->at = at;
}

void gt_write_json(struct gt_output *out, const char *bytes, size_t size)
{
    char *valid = gt_is_utf8(bytes, size) ? NULL : gt_utf8(bytes, size);
    write_valid_json(out, valid ? valid : bytes, valid ? strlen(valid) : size);
    free(valid);
}

void gt_write_json_after(struct gt_output *out, const char *before, const char *string)
{
    gt_write_text(out, before);
    gt_write_json(out, string, strlen(string));
}

/* Apostrophes are skipped too, so that the one we add never makes two names the same. */
static bool starts_like_formula(const char *text)
{
    const char *first = text + strspn(text, "' \n");
    return *first && strchr("=+-@\t\r", *first);
}

void gt_write_csv(struct gt_output *out, const char *bytes, size_t size)
{
    char *text =
        gt_is_utf8(bytes, size) ? gt_allocated(strndup(bytes, size)) : gt_utf8(bytes, size);
    char *at = gt_room(out, 2 * strlen(text));
    at = starts_like_formula(text) ? gt_put(at, "\"'") : gt_put(at, "\"");
    for (const char *c = text; *c; *at++ = *c++)
        if (*c == '"')
            *at++ = '"';
    out->at = gt_put(at, "\"");
    free(text);
}

static inline char *put_four(char *at, uint32_t value)
{
    return mempcpy(at, fours[value], sizeof *fours);
}

static inline char *put_eight(char *at, uint32_t value)
{
    return put_four(put_four(at, value / FOUR_DIGITS), value % FOUR_DIGITS);
}

static inline char *put_up_to_four(char *at, uint32_t value)
{
    size_t zeros = (value < 1000) + (value < 100) + (value < 10);
    memcpy(at, (const char *)fours + value * sizeof *fours + zeros, sizeof *fours);
    return at + sizeof *fours - zeros;
}

static inline char *put_up_to_eight(char *at, uint32_t value)
{
    if (value < FOUR_DIGITS)
        return put_up_to_four(at, value);
    return put_four(put_up_to_four(at, value / FOUR_DIGITS), value % FOUR_DIGITS);
}

char *gt_put_digits(char *at, uint64_t value)
{
    if (value < EIGHT_DIGITS)
        return put_up_to_eight(at, (uint32_t)value);
    uint64_t high = value / EIGHT_DIGITS;
    at = high < EIGHT_DIGITS
             ? put_up_to_eight(at, (uint32_t)high)
             : put_eight(put_up_to_four(at, high / EIGHT_DIGITS), high % EIGHT_DIGITS);
    return put_eight(at, value % EIGHT_DIGITS);
}

char *gt_put_address(char *at, uint64_t address)
{
    at = gt_put(at, "\"0x");
    for (int shift = 60; shift >= 0; shift -= 4)
        *at++ = HEX_DIGITS[address >> shift & 0xf];
    return gt_put(at, "\"");
}

static bool is_whole(double value)
{
    return value >= 0 && value < (double)INT64_MAX && value == (double)(uint64_t)value;
}

void gt_write_fixed(struct gt_output *out, double value)
{
    if (is_whole(value))
        out->at = gt_put(gt_put_digits(gt_room(out, 0), (uint64_t)value), ".000000");
    else
        gt_print(out, "%.6f", value);
}

void gt_write_json_real(struct gt_output *out, const char *before, double value)
{
    gt_write_text(out, before);
    if (is_whole(value))
        out->at = gt_put(gt_put_digits(gt_room(out, 0), (uint64_t)value), ".0");
    else
        gt_print(out, value == floor(value) ? "%.1f" : "%.17g", value);
}
