/* The counters that need no installed ROCm. AMD's names keep AMD's events and formulas. The names
 * in lower case are ours, and mean the same on every GPU. */
#include "counters/definitions.h"

static const char *const families[] = {"gfx906", "gfx908", "gfx90a", "gfx942",
                                       "gfx950", "gfx11",  "gfx12"};
enum {
    MI50 = 1 << 0,
    MI100 = 1 << 1,
    MI200 = 1 << 2,
    MI300 = 1 << 3,
    MI350 = 1 << 4,
    RDNA3 = 1 << 5,
    RDNA4 = 1 << 6,
    CDNA2_UP = MI200 | MI300 | MI350,
    GFX9 = MI50 | MI100 | CDNA2_UP,
    RDNA = RDNA3 | RDNA4,
    ALL = GFX9 | RDNA,
    NO = -1,
};

/* clang-format off */
#define FLOAT_COUNTERS(format, first) \
    {"SQ_INSTS_VALU_ADD_" format, {NO, NO, first, first, first, NO, NO}, "instructions", "Vector additions and subtractions in " format}, \
    {"SQ_INSTS_VALU_MUL_" format, {NO, NO, first + 1, first + 1, first + 1, NO, NO}, "instructions", "Vector multiplications in " format}, \
    {"SQ_INSTS_VALU_FMA_" format, {NO, NO, first + 2, first + 2, first + 2, NO, NO}, "instructions", "Vector multiply-adds in " format}, \
    {"SQ_INSTS_VALU_TRANS_" format, {NO, NO, first + 3, first + 3, first + 3, NO, NO}, "instructions", "Vector roots, reciprocals and the like in " format}
#define MATRIX_COUNTER(format, first) \
    {"SQ_INSTS_VALU_MFMA_MOPS_" format, {NO, NO, first, first + 2, first + 3, NO, NO}, "", "Matrix arithmetic in " format ", in lots of 512 operations"}

/* The name starts with the block's, except that SQC lies in SQ. The events are by family. */
static const struct {
    char *name;
    int16_t events[GT_COUNT(families)];
    char *unit, *description;
} counters[] = {
    {"GRBM_COUNT", {0, 0, 0, 0, 0, 0, 0}, "cycles", "Clock cycles while counting was on"},
    {"GRBM_GUI_ACTIVE", {2, 2, 2, 2, 2, 2, 2}, "cycles", "Clock cycles in which the GPU had work"},
    {"SQ_ACCUM_PREV", {NO, 1, 1, 1, 1, 1, 1}, "", "Serves accumulate(), every fourth cycle"},
    {"SQ_ACCUM_PREV_HIRES", {NO, 158, 185, 184, 200, NO, NO}, "", "Serves accumulate(), every cycle"},
    {"SQ_BUSY_CYCLES", {NO, 3, 3, 3, 3, 3, 3}, "cycles", "Time in which a shader engine held a wave"},
    {"SQ_BUSY_CU_CYCLES", {NO, 13, 13, 13, 13, NO, NO}, "4 cycles", "Time in which a compute unit held a wave, added over the units"},
    {"SQ_WAVES", {4, 4, 4, 4, 4, 4, 4}, "waves", "Waves that were started"},
    {"SQ_LEVEL_WAVES", {NO, 5, 5, 5, 5, NO, NO}, "waves", "Waves that are resident; use it in accumulate()"},
    {"SQ_WAVE_CYCLES", {NO, 47, 74, 79, 95, 24, 24}, "", "The lifetimes of all waves together; on gfx9 in fours of cycles"},
    {"SQ_WAIT_ANY", {NO, 58, 85, 90, 106, 35, 27}, "", "The part of SQ_WAVE_CYCLES spent waiting for anything"},
    {"SQ_WAIT_INST_ANY", {NO, 61, 88, 93, 109, 26, 26}, "", "The part of SQ_WAVE_CYCLES spent waiting for a turn to issue"},
    {"SQ_WAIT_INST_LDS", {63, 64, 91, 96, 112, 29, NO}, "", "The part of SQ_WAVE_CYCLES spent waiting to issue to shared memory"},
    {"SQ_INSTS_VALU", {26, 26, 26, 26, 26, 62, 50}, "instructions", "Vector arithmetic, once for each wave"},
    {"SQ_INSTS_SALU", {30, 31, 56, 60, 62, 58, 46}, "instructions", "Scalar arithmetic"},
    {"SQ_INSTS_SMEM", {31, 32, 57, 61, 63, 59, 47}, "instructions", "Scalar accesses to memory"},
    {"SQ_INSTS_VMEM", {NO, 30, 55, 59, 61, NO, NO}, "instructions", "Vector accesses to memory"},
    {"SQ_INSTS_VMEM_RD", {28, 29, 54, 58, 60, NO, NO}, "instructions", "Vector loads, flat ones too"},
    {"SQ_INSTS_VMEM_WR", {27, 28, 53, 57, 59, NO, NO}, "instructions", "Vector stores, flat ones too"},
    {"SQ_INSTS_FLAT", {32, 33, 58, 62, 64, 56, 44}, "instructions", "Accesses through flat addresses"},
    {"SQ_INSTS_LDS", {34, 35, 60, 65, 67, 57, 45}, "instructions", "Accesses to shared memory (LDS)"},
    {"SQ_INSTS_BRANCH", {NO, 39, 64, 69, 71, NO, NO}, "instructions", "Branches"},
    {"SQ_INSTS_MFMA", {NO, 27, 52, 56, 58, NO, NO}, "instructions", "Matrix multiply-adds"},
    FLOAT_COUNTERS("F16", 27), FLOAT_COUNTERS("F32", 31), FLOAT_COUNTERS("F64", 35),
    MATRIX_COUNTER("I8", 47), MATRIX_COUNTER("F16", 48), MATRIX_COUNTER("BF16", 49),
    MATRIX_COUNTER("F32", 50), MATRIX_COUNTER("F64", 51),
    {"SQ_INST_LEVEL_VMEM", {NO, 42, 67, 72, 88, NO, NO}, "instructions", "Vector accesses under way; use it in accumulate()"},
    {"SQ_INST_LEVEL_LDS", {NO, 44, 69, 74, 90, 88, 75}, "instructions", "Accesses to shared memory under way; use it in accumulate()"},
    {"SQ_ACTIVE_INST_VALU", {71, 72, 99, 104, 120, NO, NO}, "4 cycles", "Time that waves spent in vector arithmetic"},
    {"SQ_INST_CYCLES_SALU", {84, 85, 112, 117, 133, NO, NO}, "4 cycles", "Time that waves spent in scalar arithmetic"},
    {"SQ_THREAD_CYCLES_VALU", {85, 86, 113, 118, 134, NO, NO}, "", "SQ_ACTIVE_INST_VALU, counted for each active lane"},
    {"SQ_VALU_MFMA_BUSY_CYCLES", {NO, NO, 72, 77, 93, NO, NO}, "cycles", "Time in which a matrix core worked, added over the cores"},
    {"SQ_LDS_BANK_CONFLICT", {93, 94, 121, 126, 142, NO, NO}, "cycles", "Time that shared memory lost to bank conflicts"},
    {"SQ_LDS_IDX_ACTIVE", {NO, 99, 126, 131, 147, NO, NO}, "cycles", "Time that shared memory spent on indexed accesses"},
    {"SQC_LDS_BANK_CONFLICT", {NO, NO, NO, NO, NO, 256, 288}, "cycles", "Time that shared memory lost to bank conflicts"},
    {"SQC_LDS_IDX_ACTIVE", {NO, NO, NO, NO, NO, 261, 293}, "cycles", "Time that shared memory spent on indexed accesses"},
    {"SQC_ICACHE_HITS", {NO, 271, 271, 271, 271, NO, NO}, "requests", "Fetches that the instruction cache could serve"},
    {"SQC_ICACHE_MISSES", {NO, 272, 272, 272, 272, NO, NO}, "requests", "Fetches that the instruction cache had to pass on"},
    {"TA_TA_BUSY", {15, 15, 15, 13, 13, 15, 15}, "cycles", "Time in which an address unit worked"},
    {"TA_FLAT_READ_WAVEFRONTS", {101, 101, 101, 52, 52, NO, NO}, "instructions", "Flat loads that reached an address unit"},
    {"TA_FLAT_WRITE_WAVEFRONTS", {102, 102, 102, 53, 53, NO, NO}, "instructions", "Flat stores that reached an address unit"},
    {"TCP_TCP_TA_DATA_STALL_CYCLES", {6, 6, 6, 6, 6, NO, NO}, "cycles", "Time in which an L1 cache held up its address unit"},
    {"TCP_TOTAL_CACHE_ACCESSES", {NO, 60, 60, 60, 58, NO, NO}, "requests", "Lines looked up in an L1 cache"},
    {"TCP_TCC_READ_REQ", {NO, 69, 69, 65, 68, NO, NO}, "requests", "Reads from an L1 cache to the L2"},
    {"TCP_TCC_WRITE_REQ", {NO, 70, 70, 66, 69, NO, NO}, "requests", "Writes from an L1 cache to the L2"},
    {"TCC_REQ", {NO, 3, 3, 3, 6, NO, NO}, "requests", "All requests to the L2 cache"},
    {"TCC_READ", {NO, 12, 12, 12, 16, NO, NO}, "requests", "Reads of the L2 cache"},
    {"TCC_WRITE", {NO, 13, 13, 13, 17, NO, NO}, "requests", "Writes to the L2 cache"},
    {"TCC_ATOMIC", {NO, 14, 14, 14, 18, NO, NO}, "requests", "Atomic operations in the L2 cache"},
    {"TCC_HIT", {20, 17, 17, 17, 21, NO, NO}, "requests", "Requests whose line was in the L2 cache"},
    {"TCC_MISS", {22, 19, 19, 19, 23, NO, NO}, "requests", "Requests whose line was not in the L2 cache"},
    {"TCC_BUBBLE", {NO, NO, NO, 56, 62, NO, NO}, "requests", "The L2 cache's reads of 128 bytes from memory"},
    {"TCC_EA_RDREQ", {41, 38, 38, NO, NO, NO, NO}, "requests", "The L2 cache's reads from memory"},
    {"TCC_EA_RDREQ_32B", {42, 39, 39, NO, NO, NO, NO}, "requests", "The L2 cache's reads of 32 bytes from memory"},
    {"TCC_EA_WRREQ", {29, 26, 26, NO, NO, NO, NO}, "requests", "The L2 cache's writes to memory"},
    {"TCC_EA_WRREQ_64B", {30, 27, 27, NO, NO, NO, NO}, "requests", "The L2 cache's writes of 64 bytes to memory"},
    {"TCC_EA0_RDREQ", {NO, NO, NO, 38, 42, NO, NO}, "requests", "The L2 cache's reads from memory"},
    {"TCC_EA0_RDREQ_32B", {NO, NO, NO, 39, 43, NO, NO}, "requests", "The L2 cache's reads of 32 bytes from memory"},
    {"TCC_EA0_WRREQ", {NO, NO, NO, 26, 30, NO, NO}, "requests", "The L2 cache's writes to memory"},
    {"TCC_EA0_WRREQ_64B", {NO, NO, NO, 27, 31, NO, NO}, "requests", "The L2 cache's writes of 64 bytes to memory"},
    {"TCC_EA1_RDREQ", {267, NO, NO, NO, NO, NO, NO}, "requests", "TCC_EA_RDREQ for the second port"},
    {"TCC_EA1_RDREQ_32B", {268, NO, NO, NO, NO, NO, NO}, "requests", "TCC_EA_RDREQ_32B for the second port"},
    {"TCC_EA1_WRREQ", {256, NO, NO, NO, NO, NO, NO}, "requests", "TCC_EA_WRREQ for the second port"},
    {"TCC_EA1_WRREQ_64B", {257, NO, NO, NO, NO, NO, NO}, "requests", "TCC_EA_WRREQ_64B for the second port"},
    {"GL2C_HIT", {NO, NO, NO, NO, NO, 42, 41}, "requests", "Requests whose line was in the L2 cache"},
    {"GL2C_MISS", {NO, NO, NO, NO, NO, 43, 42}, "requests", "Requests whose line was not in the L2 cache"},
    {"GL2C_EA_RDREQ_32B", {NO, NO, NO, NO, NO, 99, 146}, "requests", "The L2 cache's reads of 32 bytes from memory"},
    {"GL2C_EA_RDREQ_64B", {NO, NO, NO, NO, NO, 100, 147}, "requests", "The L2 cache's reads of 64 bytes from memory"},
    {"GL2C_EA_RDREQ_96B", {NO, NO, NO, NO, NO, 101, NO}, "requests", "The L2 cache's reads of 96 bytes from memory"},
    {"GL2C_EA_RDREQ_128B", {NO, NO, NO, NO, NO, 102, 148}, "requests", "The L2 cache's reads of 128 bytes from memory"},
    {"GL2C_MC_WRREQ", {NO, NO, NO, NO, NO, 83, NO}, "requests", "The L2 cache's writes to memory"},
    {"GL2C_EA_WRREQ", {NO, NO, NO, NO, NO, NO, 108}, "requests", "The L2 cache's writes to memory"},
    {"GL2C_EA_WRREQ_64B", {NO, NO, NO, NO, NO, 85, 114}, "requests", "The L2 cache's writes of 64 bytes to memory"},
};

#define SUM(name) "reduce(" name ",sum)"
#define ACTIVE "reduce(GRBM_GUI_ACTIVE,max)"
#define READ(port) "64*" port "_RDREQ_sum-32*" port "_RDREQ_32B_sum"
#define WRITTEN(port) "32*(" port "_WRREQ_sum+" port "_WRREQ_64B_sum)"
#define RDNA_READ "32*GL2C_EA_RDREQ_32B_sum+64*GL2C_EA_RDREQ_64B_sum+128*GL2C_EA_RDREQ_128B_sum"
#define HIT_RATE(cache) "100*" cache "_HIT_sum/(" cache "_HIT_sum+" cache "_MISS_sum)"
#define FLOPS(format) "64*" SUM("SQ_INSTS_VALU_ADD_" format "+SQ_INSTS_VALU_MUL_" format "+SQ_INSTS_VALU_TRANS_" format "+2*SQ_INSTS_VALU_FMA_" format) "+512*" SUM("SQ_INSTS_VALU_MFMA_MOPS_" format)

/* A row with no unit and description has those of the row before. */
static const struct {
    char *name;
    unsigned families;
    char *expression, *unit, *description;
} derived[] = {
    {"cycles", ALL, ACTIVE, "cycles", "Clock cycles that the kernel took"},
    {"waves", ALL, SUM("SQ_WAVES"), "waves", "Waves, or warps, that were started"},
    {"achieved_occupancy", GFX9 & ~MI50, "400*" SUM("SQ_WAVE_CYCLES") "/" ACTIVE "/simd_count/max_waves_per_simd", "%", "Resident waves on average, out of the most that the GPU can hold"},
    {"achieved_occupancy", RDNA, "100*" SUM("SQ_WAVE_CYCLES") "/" ACTIVE "/simd_count/max_waves_per_simd", NULL, NULL},
    {"bytes_read", MI50, READ("TCC_EA") "+" READ("TCC_EA1"), "bytes", "Read from memory, past all caches"},
    {"bytes_read", MI100 | MI200, READ("TCC_EA"), NULL, NULL},
    {"bytes_read", MI300 | MI350, READ("TCC_EA0") "+64*TCC_BUBBLE_sum", NULL, NULL},
    {"bytes_read", RDNA3, RDNA_READ "+96*GL2C_EA_RDREQ_96B_sum", NULL, NULL},
    {"bytes_read", RDNA4, RDNA_READ, NULL, NULL},
    {"bytes_written", MI50, WRITTEN("TCC_EA") "+" WRITTEN("TCC_EA1"), "bytes", "Written to memory, past all caches"},
    {"bytes_written", MI100 | MI200, WRITTEN("TCC_EA"), NULL, NULL},
    {"bytes_written", MI300 | MI350, WRITTEN("TCC_EA0"), NULL, NULL},
    {"bytes_written", RDNA3, "32*(GL2C_MC_WRREQ_sum+GL2C_EA_WRREQ_64B_sum)", NULL, NULL},
    {"l2_hit_rate", GFX9, HIT_RATE("TCC"), "%", "Requests whose line was in the L2 cache, out of all"},
    {"l2_hit_rate", RDNA, HIT_RATE("GL2C"), NULL, NULL},
    {"flops_fp16", CDNA2_UP, FLOPS("F16") "+512*" SUM("SQ_INSTS_VALU_MFMA_MOPS_BF16"), "operations", "Arithmetic on 16-bit floats, as if every lane were active"},
    {"flops_fp32", CDNA2_UP, FLOPS("F32"), "operations", "Arithmetic on 32-bit floats, as if every lane were active"},
    {"flops_fp64", CDNA2_UP, FLOPS("F64"), "operations", "Arithmetic on 64-bit floats, as if every lane were active"},

    {"CU_NUM", ALL, "simd_count/simd_per_cu", "", "The GPU's compute units"},
    {"SIMD_NUM", ALL, "simd_count", "", "The GPU's SIMD units"},
    {"SE_NUM", ALL, "array_count/simd_arrays_per_engine", "", "The GPU's shader engines"},
    {"MAX_WAVE_SIZE", ALL, "wave_front_size", "", "The lanes of a wave"},
    {"LDS_BANKS", ALL, "32", "", "The banks of shared memory"},
    {"FETCH_SIZE", ALL, "bytes_read/1024", "KiB", "Read from memory, past all caches"},
    {"FetchSize", GFX9, "FETCH_SIZE", NULL, NULL},
    {"WRITE_SIZE", ALL & ~RDNA4, "bytes_written/1024", "KiB", "Written to memory, past all caches"},
    {"WriteSize", GFX9, "WRITE_SIZE", NULL, NULL},
    {"L2CacheHit", ALL, "l2_hit_rate", "%", "Requests whose line was in the L2 cache, out of all"},
    {"Wavefronts", ALL, "waves", "waves", "Waves that were started"},
    {"GPU_UTIL", ALL, "100*" ACTIVE "/reduce(GRBM_COUNT,max)", "%", "Time in which the GPU had work, out of the time counted"},
    {"GPUBusy", ALL, "GPU_UTIL", NULL, NULL},
    {"OccupancyPercent", CDNA2_UP, "400*" SUM("SQ_WAVE_CYCLES") "/" ACTIVE "/CU_NUM/32", "%", "Resident waves on average, out of 32 for each compute unit"},
    {"OccupancyPercent", RDNA3, "100*" SUM("SQ_WAVE_CYCLES") "/" ACTIVE "/CU_NUM/32", NULL, NULL},
    {"MeanOccupancyPerCU", CDNA2_UP, SUM("accumulate(SQ_LEVEL_WAVES,HIGH_RES)") "/" ACTIVE "/CU_NUM", "waves", "Resident waves on average, for each compute unit"},
    {"MeanOccupancyPerCU", RDNA3, SUM("SQ_WAVE_CYCLES") "/" ACTIVE "/CU_NUM", NULL, NULL},
    {"VALUInsts", ALL, SUM("SQ_INSTS_VALU") "/waves", "instructions", "Vector arithmetic of an average wave"},
    {"SALUInsts", ALL, SUM("SQ_INSTS_SALU") "/waves", "instructions", "Scalar arithmetic of an average wave"},
    {"VALUBusy", GFX9, "100*" SUM("SQ_ACTIVE_INST_VALU") "/CU_NUM/" ACTIVE, "%", "How much of the time the vector units worked"},
    {"SALUBusy", GFX9, "100*" SUM("SQ_INST_CYCLES_SALU") "/CU_NUM/" ACTIVE, "%", "How much of the time the scalar units worked"},
    {"VALUUtilization", GFX9, "100*" SUM("SQ_THREAD_CYCLES_VALU") "/" SUM("SQ_ACTIVE_INST_VALU") "/MAX_WAVE_SIZE", "%", "Active lanes in vector arithmetic; divergence lowers it"},
    {"MfmaUtil", CDNA2_UP, "100*" SUM("SQ_VALU_MFMA_BUSY_CYCLES") "/" ACTIVE "/SIMD_NUM", "%", "How much of the time the matrix cores worked"},
    {"MemUnitBusy", ALL, "100*reduce(TA_TA_BUSY,max)/" ACTIVE, "%", "How much of the time the busiest address unit worked"},
    {"LDSBankConflict", GFX9, "100*" SUM("SQ_LDS_BANK_CONFLICT") "/" ACTIVE "/CU_NUM", "%", "How much of the time shared memory lost to bank conflicts"},
    {"LDSBankConflict", RDNA, "100*" SUM("SQC_LDS_BANK_CONFLICT") "/" SUM("SQC_LDS_IDX_ACTIVE"), NULL, NULL},
    {"VmemLatency", CDNA2_UP, SUM("accumulate(SQ_INST_LEVEL_VMEM,HIGH_RES)") "/" SUM("SQ_INSTS_VMEM"), "cycles", "How long a vector access takes on average"},
    {"LdsLatency", CDNA2_UP | RDNA3, SUM("accumulate(SQ_INST_LEVEL_LDS,HIGH_RES)") "/" SUM("SQ_INSTS_LDS"), "cycles", "How long an access to shared memory takes on average"},
};
/* clang-format on */

static void add_total(struct gt_metrics *metrics, const struct gt_metric *counter)
{
    struct gt_metric total = {.type = GT_DERIVED_COUNTER,
                              .name = gt_format("%s_sum", counter->name),
                              .unit = counter->unit,
                              .description = gt_format("%s, in all", counter->description),
                              .expression = gt_format(SUM("%s"), counter->name)};
    gt_add_metric(metrics, total);
    free(total.name);
    free(total.description);
    free(total.expression);
}

void gt_add_built_in_metrics(struct gt_metrics *metrics)
{
    size_t family = 0;
    while (strcmp(families[family], gt_family_of(metrics->architecture)) != 0)
        if (++family == GT_COUNT(families))
            return;
    for (size_t i = 0; i < GT_COUNT(counters); i++) {
        if (counters[i].events[family] == NO)
            continue;
        bool is_sq = !strncmp(counters[i].name, "SQ", 2);
        char *block =
            gt_allocated(strndup(counters[i].name, is_sq ? 2 : strcspn(counters[i].name, "_")));
        struct gt_metric counter = {.name = counters[i].name,
                                    .unit = counters[i].unit,
                                    .description = counters[i].description,
                                    .block = block,
                                    .event = (uint32_t)counters[i].events[family]};
        gt_add_metric(metrics, counter);
        if (!is_sq && strcmp(block, "GRBM") != 0)
            add_total(metrics, &counter);
        free(block);
    }
    for (size_t i = 0, described = 0; i < GT_COUNT(derived); i++) {
        described = derived[i].unit ? i : described;
        if (derived[i].families >> family & 1)
            gt_add_metric(metrics, (struct gt_metric){.type = GT_DERIVED_COUNTER,
                                                      .name = derived[i].name,
                                                      .unit = derived[described].unit,
                                                      .description = derived[described].description,
                                                      .expression = derived[i].expression});
    }
}
