/* Reads the input as an expression made of tokens, as a file, and as edits to a valid file of each
 * format. Whatever is accepted is planned and evaluated. */
#include "../faults/fuzz.h"
#include "counters/definitions.h"
#include "counters/passes.h"

static const char *const files[] = {
    "rocprofiler-sdk:\n counters:\n - name: A\n   definitions:\n   - architectures: &a [gfx90a]\n"
    "     block: SQ\n     event: 4\n - name: M\n   definitions:\n"
    "   - {architectures: *a, expression: 'reduce(A*0.5,max,[DIMENSION_XCC])/simd_count'}\n",
    "A: {architectures: {gfx90a/gfx942: {block: SQ, event: 4}}}\n"
    "M:\n description: text\n architectures:\n  gfx90a:\n   expression: select(A,[XCC=[1]])-A\n",
    "# note\n<b base=gfx90a><metric name=A block=TCC event=4 descr=\"a > b\"></metric></b>\n"
    "<gfx90a base=\"b\">\n<metric name=M expr=sum(A,2)+A[1]-A/></gfx90a><!-- -->\n"};

static const char *const tokens[] = {
    "A",           "B",    "M",     "2",     "0",         ".5",
    "+",           "-",    "*",     "/",     "(",         ")",
    ",",           "[",    "]",     "A[1]",  "reduce(",   "select(",
    "accumulate(", "max(", ",sum)", ",2)",   ",LOW_RES)", "simd_count",
    "+A",          "*B",   "/2",    "-B[0]", "1e999",     ",avr,[XCC,WGP])",
    ",[XCC=[1]])", "="};

static void use(struct gt_metrics *metrics)
{
    static const double values[] = {1, 2, 3, 0, 5, 6};
    struct gt_passes passes = {0};
    struct gt_error error;
    if (gt_plan_passes(&passes, metrics, "M", &error)) {
        for (size_t i = 0; i < passes.placements.count; i++)
            passes.placements.items[i].counter->value =
                gt_stored_tensor(i % 2 ? "XCC=2 WGP=3" : "XCC=2 INSTANCE=3", values, sizeof values);
        gt_tensor_sum(gt_evaluate(passes.asked.items[0], "simd_count 4\n"));
    }
    gt_free_passes(&passes);
    gt_free_metrics(metrics);
}

static void use_file(char *text)
{
    struct gt_metrics metrics = {.architecture = "gfx90a"};
    struct gt_error error;
    /* An include would read the files of this machine. */
    if (!strstr(text, "#include"))
        gt_read_definitions(&metrics, "fuzzed", text, &error);
    use(&metrics);
    free(text);
}

static void use_expression(const uint8_t *input, size_t size)
{
    struct gt_metrics metrics = {.architecture = "gfx90a"};
    gt_buffer text = {0};
    for (size_t i = 0; i < size; i++)
        gt_append(&text, tokens[input[i] % GT_COUNT(tokens)],
                  strlen(tokens[input[i] % GT_COUNT(tokens)]));
    gt_append(&text, "", 1);
    gt_add_metric(&metrics, (struct gt_metric){.name = "A", .block = "SQ"});
    gt_add_metric(&metrics, (struct gt_metric){.name = "B", .block = "TCC"});
    gt_add_metric(&metrics, (struct gt_metric){.name = "SQ_ACCUM_PREV", .block = "SQ"});
    gt_add_metric(&metrics,
                  (struct gt_metric){GT_DERIVED_COUNTER, "M", .expression = (char *)text.items});
    use(&metrics);
    free(text.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    for (size_t length = 1; length <= size; length += length / 2 + 1)
        use_expression(input, length);
    use_file(gt_allocated(strndup(size ? (const char *)input : "", size)));
    for (size_t i = 0; i < GT_COUNT(files); i++)
        for (size_t length = 3; length < 4 * size; length *= 4) {
            char *text = gt_allocated(strdup(files[i]));
            apply_edits((uint8_t *)text, strlen(text), input, GT_MIN(length, size));
            use_file(text);
        }
    return 0;
}
