/* Each process has a guid, and every join goes by id and guid. So several processes can share the
 * tables while threads, streams and the like keep their real numbers as ids. */
#include "export/rocpd_schema.h"

#include <stddef.h>

/* clang-format off */
#define COUNTED "id INTEGER PRIMARY KEY, guid TEXT NOT NULL, "
#define NUMBERED "id INTEGER NOT NULL, guid TEXT NOT NULL, "
#define IN_PROCESS "nid INTEGER NOT NULL, pid INTEGER NOT NULL, "
#define SPAN "start BIGINT NOT NULL, end BIGINT NOT NULL, "
#define EXTDATA "extdata JSONB NOT NULL DEFAULT '{}'"
#define KEY ", PRIMARY KEY (id, guid)"

const struct gt_rocpd_table_text gt_rocpd_tables[GT_ROCPD_TABLE_COUNT] = {
    [GT_ROCPD_METADATA] = {"metadata",
        "id INTEGER PRIMARY KEY, tag TEXT NOT NULL, value TEXT NOT NULL",
        "NULL, c0, c1"},
    [GT_ROCPD_STRING] = {"string",
        COUNTED "string TEXT NOT NULL, UNIQUE (string, guid)",
        NULL},
    [GT_ROCPD_NODE] = {"info_node",
        NUMBERED "hash BIGINT NOT NULL, machine_id TEXT NOT NULL, system_name TEXT, hostname TEXT, "
        "release TEXT, version TEXT, hardware_name TEXT, domain_name TEXT" KEY,
        ":nid, :guid, c0, printf('%032x', c0), 'Linux', c1, '', '', '', ''"},
    [GT_ROCPD_PROCESS] = {"info_process",
        NUMBERED "nid INTEGER NOT NULL, ppid INTEGER, pid INTEGER NOT NULL, init BIGINT, "
        "fini BIGINT, start BIGINT, end BIGINT, command TEXT, environment JSONB NOT NULL, "
        EXTDATA KEY,
        ":pid, :guid, :nid, c0, :pid, c1, c2, c1, c2, c3, c4, c5"},
    [GT_ROCPD_THREAD] = {"info_thread",
        NUMBERED "nid INTEGER NOT NULL, ppid INTEGER, pid INTEGER NOT NULL, tid INTEGER NOT NULL, "
        "name TEXT, start BIGINT, end BIGINT, " EXTDATA KEY,
        "c0, :guid, :nid, c1, :pid, c0, c2, NULL, NULL, '{}'"},
    [GT_ROCPD_AGENT] = {"info_agent",
        NUMBERED IN_PROCESS "type TEXT, absolute_index INTEGER, logical_index INTEGER, "
        "type_index INTEGER, uuid INTEGER, name TEXT, model_name TEXT, vendor_name TEXT, "
        "product_name TEXT, user_name TEXT, " EXTDATA KEY,
        "c0, :guid, :nid, :pid, c1, c0, c2, c3, c4, c5, c6, c7, c8, c8, c9"},
    [GT_ROCPD_QUEUE] = {"info_queue",
        NUMBERED IN_PROCESS "name TEXT, " EXTDATA KEY,
        "c0, :guid, :nid, :pid, iif(c0, 'Queue ' || (c0 - 1), 'Default Queue'), '{}'"},
    [GT_ROCPD_STREAM] = {"info_stream",
        NUMBERED IN_PROCESS "name TEXT, " EXTDATA KEY,
        "c0, :guid, :nid, :pid, ifnull(c1, iif(c0, 'Stream ' || (c0 - 1), 'Default Stream')), '{}'"},
    [GT_ROCPD_PMC] = {"info_pmc",
        NUMBERED IN_PROCESS "agent_id INTEGER, target_arch TEXT, event_code INT, "
        "instance_id INTEGER, name TEXT NOT NULL, symbol TEXT NOT NULL, description TEXT, "
        "long_description TEXT, component TEXT, units TEXT, value_type TEXT, block TEXT, "
        "expression TEXT, is_constant INTEGER, is_derived INTEGER, " EXTDATA KEY,
        "c0, :guid, :nid, :pid, c1, 'GPU', NULL, NULL, c3, c3, c4, NULL, 'rocm', nullif(c5, ''), "
        "'ABS', c6, c7, 0, c2, '{}'"},
    [GT_ROCPD_CODE_OBJECT] = {"info_code_object",
        NUMBERED IN_PROCESS "agent_id INTEGER, uri TEXT, load_base BIGINT, load_size BIGINT, "
        "load_delta BIGINT, storage_type TEXT, " EXTDATA KEY,
        NULL},
    [GT_ROCPD_SYMBOL] = {"info_kernel_symbol",
        NUMBERED IN_PROCESS "code_object_id INTEGER NOT NULL, kernel_name TEXT, display_name TEXT, "
        "kernel_object INTEGER, kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER, "
        "group_segment_size INTEGER, private_segment_size INTEGER, sgpr_count INTEGER, "
        "arch_vgpr_count INTEGER, accum_vgpr_count INTEGER, " EXTDATA KEY,
        "c0, :guid, :nid, :pid, 0, c1, c2, 0, c3, 0, c4, c5, c6, c7, c8, c9"},
    [GT_ROCPD_TRACK] = {"track",
        COUNTED "nid INTEGER NOT NULL, pid INTEGER, tid INTEGER, name_id INTEGER, " EXTDATA,
        "NULL, :guid, :nid, :pid, c0, c1, '{}'"},
    [GT_ROCPD_EVENT] = {"event",
        COUNTED "category_id INTEGER, stack_id INTEGER, parent_stack_id INTEGER, "
        "correlation_id INTEGER, call_stack JSONB NOT NULL, line_info JSONB NOT NULL, " EXTDATA,
        "NULL, :guid, c0, c1, c2, 0, '{}', '{}', ifnull(c3, '{}')"},
    [GT_ROCPD_ARGUMENT] = {"arg",
        COUNTED "event_id INTEGER NOT NULL, position INTEGER NOT NULL, type TEXT NOT NULL, "
        "name TEXT NOT NULL, value TEXT, " EXTDATA,
        "NULL, :guid, c0, c1, c2, c3, c4, '{}'"},
    [GT_ROCPD_PMC_EVENT] = {"pmc_event",
        COUNTED "event_id INTEGER, pmc_id INTEGER NOT NULL, value REAL, " EXTDATA,
        "NULL, :guid, c0, c1, c2, '{}'"},
    [GT_ROCPD_REGION] = {"region",
        COUNTED IN_PROCESS "tid INTEGER NOT NULL, " SPAN "name_id INTEGER NOT NULL, "
        "event_id INTEGER, " EXTDATA,
        "NULL, :guid, :nid, :pid, c0, c1, c2, c3, c4, '{}'"},
    [GT_ROCPD_SAMPLE] = {"sample",
        COUNTED "track_id INTEGER NOT NULL, timestamp BIGINT NOT NULL, event_id INTEGER, " EXTDATA,
        "NULL, :guid, c0, c1, c2, '{}'"},
    [GT_ROCPD_KERNEL] = {"kernel_dispatch",
        COUNTED IN_PROCESS "tid INTEGER, agent_id INTEGER NOT NULL, kernel_id INTEGER NOT NULL, "
        "dispatch_id INTEGER NOT NULL, queue_id INTEGER NOT NULL, stream_id INTEGER NOT NULL, " SPAN
        "private_segment_size INTEGER, group_segment_size INTEGER, workgroup_size_x INTEGER, "
        "workgroup_size_y INTEGER, workgroup_size_z INTEGER, grid_size_x INTEGER, "
        "grid_size_y INTEGER, grid_size_z INTEGER, region_name_id INTEGER, event_id INTEGER, "
        EXTDATA,
        "NULL, :guid, :nid, :pid, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, "
        "c15, c16, c17, '{}'"},
    [GT_ROCPD_COPY] = {"memory_copy",
        COUNTED IN_PROCESS "tid INTEGER, " SPAN "name_id INTEGER NOT NULL, dst_agent_id INTEGER, "
        "dst_address INTEGER, src_agent_id INTEGER, src_address INTEGER, size INTEGER NOT NULL, "
        "queue_id INTEGER, stream_id INTEGER, region_name_id INTEGER, event_id INTEGER, " EXTDATA,
        "NULL, :guid, :nid, :pid, c0, c1, c2, c3, c4, NULL, c5, NULL, c6, NULL, c7, NULL, c8, '{}'"},
    [GT_ROCPD_ALLOCATION] = {"memory_allocate",
        COUNTED IN_PROCESS "tid INTEGER, agent_id INTEGER, type TEXT, level TEXT, " SPAN
        "address INTEGER, size INTEGER NOT NULL, queue_id INTEGER, stream_id INTEGER, "
        "event_id INTEGER, " EXTDATA,
        "NULL, :guid, :nid, :pid, c0, c1, c2, c3, c4, c5, c6, c7, c8, 0, c9, '{}'"},
    [GT_ROCPD_GRAPH_LAUNCH] = {"graph_launch",
        COUNTED IN_PROCESS "tid INTEGER, agent_id INTEGER, queue_id INTEGER, " SPAN
        "graph_exec_id INTEGER, kernel_dispatch_count INTEGER, event_id INTEGER, " EXTDATA,
        "NULL, :guid, :nid, :pid, c0, c1, c2, c3, c4, c5, c6, c7, '{}'"},
};

/* In every view, x is the row that the others belong to. */
#define WITH(table, alias, id) \
    " JOIN rocpd_" table " " alias " ON (" alias ".id, " alias ".guid) = (" id ", x.guid)"
#define WITH_AGENT WITH("info_agent", "a", "x.agent_id")
#define WITH_SYMBOL WITH("info_kernel_symbol", "k", "x.kernel_id")
#define WITH_EVENT WITH("event", "e", "x.event_id") " LEFT" WITH("string", "c", "e.category_id")
#define WITH_QUEUE_AND_STREAM \
    " LEFT" WITH("info_queue", "q", "x.queue_id") " LEFT" WITH("info_stream", "s", "x.stream_id")
#define WITH_COUNTER \
    " JOIN rocpd_pmc_event v ON (v.event_id, v.guid) = (x.event_id, x.guid)" \
    WITH("info_pmc", "i", "v.pmc_id")

#define EXTRA(of, key) "json_extract(" of ".extdata, '$." key "')"
#define DURATION "x.end - x.start AS duration, "
#define TIMES "x.start, x.end, " DURATION
#define LINEAGE "e.stack_id, e.parent_stack_id, e.correlation_id AS corr_id"
#define AGENT(alias, prefix) \
    alias ".absolute_index AS " prefix "_abs_index, " alias ".logical_index AS " prefix \
    "_log_index, " alias ".type_index AS " prefix "_type_index, " alias ".type AS " prefix "_type, "
#define REGISTERS "k.arch_vgpr_count AS vgpr_count, k.accum_vgpr_count, k.sgpr_count, "
#define MACHINE \
    "n.id AS nid, n.machine_id, n.system_name, n.hostname, n.release AS system_release, " \
    "n.version AS system_version, x.guid, x.ppid, x.pid, "
/* Later versions of the schema have these in the tables, and 0 outside graphs. */
#define GRAPH_NODE \
    ", ifnull(" EXTRA("e", "graph_exec_id") ", 0) AS graph_exec_id, " \
    "ifnull(" EXTRA("e", "graph_node_id") ", 0) AS graph_node_id"
#define KERNEL_TIMES \
    "SELECT k.display_name AS name, x.end - x.start AS ns FROM rocpd_kernel_dispatch x" WITH_SYMBOL
#define RANKING(times) \
    "SELECT name, count(*) AS total_calls, sum(ns) / 1e3 AS total_duration, " \
    "sum(ns) / count(*) / 1e3 AS average, 1e2 * sum(ns) / sum(sum(ns)) OVER () AS percentage " \
    "FROM (" times ") GROUP BY name ORDER BY total_duration DESC"

const char *const gt_rocpd_views[] = {
    "CREATE VIEW code_objects AS SELECT x.id, x.guid, x.nid, x.pid, "
    "a.absolute_index AS agent_abs_index, x.uri, x.load_base, x.load_size, x.load_delta, "
    "x.storage_type AS storage_type_str, " EXTRA("x", "size") " AS code_object_size, "
    EXTRA("x", "storage_type") " AS storage_type, " EXTRA("x", "memory_base") " AS memory_base, "
    EXTRA("x", "memory_size") " AS memory_size FROM rocpd_info_code_object x" WITH_AGENT,

    "CREATE VIEW kernel_symbols AS SELECT id, guid, nid, pid, code_object_id, kernel_name, "
    "display_name, kernel_object, kernarg_segment_size, kernarg_segment_alignment, "
    "group_segment_size, private_segment_size, sgpr_count, arch_vgpr_count, accum_vgpr_count, "
    EXTRA("x", "size") " AS kernel_symbol_size, id AS kernel_id, "
    EXTRA("x", "kernel_code_entry_byte_offset") " AS kernel_code_entry_byte_offset, "
    "display_name AS formatted_kernel_name, "
    EXTRA("x", "demangled_kernel_name") " AS demangled_kernel_name, "
    EXTRA("x", "truncated_kernel_name") " AS truncated_kernel_name, "
    EXTRA("x", "kernel_address.handle") " AS kernel_address FROM rocpd_info_kernel_symbol x",

    "CREATE VIEW processes AS SELECT " MACHINE "x.init, x.start, x.end, x.fini, x.command "
    "FROM rocpd_info_process x" WITH("info_node", "n", "x.nid"),

    "CREATE VIEW threads AS SELECT " MACHINE "x.tid, x.start, x.end, x.name "
    "FROM rocpd_info_thread x" WITH("info_node", "n", "x.nid"),

    "CREATE VIEW regions AS SELECT x.id, x.guid, c.string AS category, n.string AS name, x.nid, "
    "x.pid, x.tid, " TIMES "x.event_id, " LINEAGE ", e.extdata, e.call_stack, e.line_info "
    "FROM rocpd_region x" WITH_EVENT WITH("string", "n", "x.name_id"),

    "CREATE VIEW region_args AS SELECT x.id, x.guid, x.nid, x.pid, g.type, g.name, g.value "
    "FROM rocpd_region x JOIN rocpd_arg g USING (event_id, guid)",

    "CREATE VIEW samples AS SELECT x.id, x.guid, c.string AS category, n.string AS name, t.nid, "
    "t.pid, t.tid, x.timestamp, x.event_id, " LINEAGE ", e.extdata, e.call_stack, e.line_info "
    "FROM rocpd_sample x" WITH_EVENT WITH("track", "t", "x.track_id")
    " LEFT" WITH("string", "n", "t.name_id"),

    "CREATE VIEW sample_regions AS SELECT id, guid, category, name, nid, pid, tid, "
    "timestamp AS start, timestamp AS \"END\", 0 AS duration, event_id, stack_id, parent_stack_id, "
    "corr_id, extdata, call_stack, line_info FROM samples",

    "CREATE VIEW regions_and_samples AS SELECT r.* FROM regions r "
    "UNION ALL SELECT s.* FROM sample_regions s",

    "CREATE VIEW kernels AS SELECT x.id, x.guid, x.tid, c.string AS category, r.string AS region, "
    "k.display_name AS name, x.nid, x.pid, " AGENT("a", "agent") "k.code_object_id, x.kernel_id, "
    "x.dispatch_id, x.stream_id, x.queue_id, q.name AS queue, s.name AS stream, " TIMES
    "x.grid_size_x AS grid_x, x.grid_size_y AS grid_y, x.grid_size_z AS grid_z, "
    "x.workgroup_size_x AS workgroup_x, x.workgroup_size_y AS workgroup_y, "
    "x.workgroup_size_z AS workgroup_z, x.group_segment_size AS lds_size, "
    "x.private_segment_size AS scratch_size, " REGISTERS "k.group_segment_size AS static_lds_size, "
    "k.private_segment_size AS static_scratch_size, " LINEAGE ", x.event_id" GRAPH_NODE
    " FROM rocpd_kernel_dispatch x" WITH_EVENT WITH_AGENT WITH_SYMBOL
    WITH("string", "r", "x.region_name_id") WITH_QUEUE_AND_STREAM,

    "CREATE VIEW pmc_info AS SELECT x.id, x.guid, x.nid, x.pid, "
    "a.absolute_index AS agent_abs_index, x.is_constant, x.is_derived, x.name, x.description, "
    "x.block, x.expression FROM rocpd_info_pmc x" WITH_AGENT,

    "CREATE VIEW pmc_events AS SELECT v.id, x.guid, v.pmc_id, x.event_id, c.string AS category, "
    "k.display_name AS name, x.nid, x.pid, x.dispatch_id, " TIMES "i.name AS counter_name, "
    "v.value AS counter_value FROM rocpd_kernel_dispatch x" WITH_COUNTER WITH_EVENT WITH_SYMBOL,

    "CREATE VIEW events_args AS SELECT x.event_id, c.string AS category, e.stack_id, "
    "e.parent_stack_id, e.correlation_id, x.position AS arg_position, x.type AS arg_type, "
    "x.name AS arg_name, x.value AS arg_value, e.call_stack, e.line_info, x.extdata "
    "FROM rocpd_arg x" WITH_EVENT,

    "CREATE VIEW stream_args AS SELECT x.id AS argument_id, x.event_id, x.position AS arg_position, "
    "x.type AS arg_type, x.value AS arg_value, s.id AS stream_id, s.nid, s.pid, "
    "s.name AS stream_name, s.extdata FROM rocpd_arg x"
    WITH("info_stream", "s", EXTRA("x", "stream_id")) " WHERE x.name = 'stream'",

    "CREATE VIEW memory_copies AS SELECT x.id, x.guid, c.string AS category, x.nid, x.pid, x.tid, "
    TIMES "n.string AS name, r.string AS region_name, x.stream_id, x.queue_id, "
    "s.name AS stream_name, q.name AS queue_name, x.size, a.name AS dst_device, "
    AGENT("a", "dst_agent") "x.dst_address, b.name AS src_device, " AGENT("b", "src_agent")
    "x.src_address, " LINEAGE GRAPH_NODE " FROM rocpd_memory_copy x" WITH_EVENT
    WITH("string", "n", "x.name_id") WITH("info_agent", "a", "x.dst_agent_id")
    WITH("info_agent", "b", "x.src_agent_id") " LEFT" WITH("string", "r", "x.region_name_id")
    WITH_QUEUE_AND_STREAM,

    "CREATE VIEW memory_allocations AS SELECT x.id, x.guid, c.string AS category, x.nid, x.pid, "
    "x.tid, " TIMES "x.type, x.level, a.name AS agent_name, " AGENT("a", "agent") "x.address, "
    "x.size, x.queue_id, q.name AS queue_name, x.stream_id, s.name AS stream_name, " LINEAGE
    " FROM rocpd_memory_allocate x" WITH_EVENT " LEFT" WITH_AGENT WITH_QUEUE_AND_STREAM,

    "CREATE VIEW scratch_memory AS SELECT x.id, x.guid, x.nid, x.pid, x.type AS operation, "
    "a.name AS agent_name, " AGENT("a", "agent") "x.queue_id, x.tid, "
    "ifnull(" EXTRA("x", "flags") ", 0) AS alloc_flags, " TIMES "x.size, x.address, "
    "e.correlation_id, " LINEAGE ", c.string AS category, e.extdata AS event_extdata "
    "FROM rocpd_memory_allocate x" WITH_EVENT " LEFT" WITH_AGENT
    " WHERE x.level = 'SCRATCH' ORDER BY x.start",

    "CREATE VIEW counters_collection AS SELECT min(v.id) AS id, x.guid, x.dispatch_id, "
    "x.kernel_id, x.event_id, e.correlation_id, e.stack_id, e.parent_stack_id, x.pid, x.tid, "
    "x.agent_id, " AGENT("a", "agent") "x.queue_id, x.grid_size_x, x.grid_size_y, x.grid_size_z, "
    "x.grid_size_x * x.grid_size_y * x.grid_size_z AS grid_size, k.display_name AS kernel_name, "
    "r.string AS kernel_region, x.workgroup_size_x, x.workgroup_size_y, x.workgroup_size_z, "
    "x.workgroup_size_x * x.workgroup_size_y * x.workgroup_size_z AS workgroup_size, "
    "x.group_segment_size AS lds_block_size, x.private_segment_size AS scratch_size, " REGISTERS
    "i.name AS counter_name, i.symbol AS counter_symbol, i.component, i.description, i.block, "
    "i.expression, i.value_type, i.id AS counter_id, sum(v.value) AS value, x.start, x.end, "
    "i.is_constant, i.is_derived, " DURATION "c.string AS category, x.nid, e.extdata, "
    "k.code_object_id FROM rocpd_kernel_dispatch x" WITH_COUNTER WITH_EVENT WITH_AGENT WITH_SYMBOL
    " LEFT" WITH("string", "r", "x.region_name_id") " GROUP BY x.guid, x.dispatch_id, i.name",

    "CREATE VIEW top_kernels AS " RANKING(KERNEL_TIMES),

    "CREATE VIEW top AS " RANKING(KERNEL_TIMES " UNION ALL SELECT n.string, x.end - x.start FROM "
    "(SELECT guid, name_id, start, end FROM rocpd_memory_copy UNION ALL "
    "SELECT guid, name_id, start, end FROM rocpd_region) x" WITH("string", "n", "x.name_id")),

    "CREATE VIEW busy AS SELECT *, CAST(GpuTime AS REAL) / WallTime AS Busy FROM "
    "(SELECT x.agent_id, a.type, sum(x.end - x.start) AS GpuTime, "
    "max(max(x.end)) OVER () - min(min(x.start)) OVER () AS WallTime FROM "
    "(SELECT guid, agent_id, start, end FROM rocpd_kernel_dispatch UNION ALL "
    "SELECT guid, dst_agent_id, start, end FROM rocpd_memory_copy) x" WITH_AGENT
    " GROUP BY x.agent_id, x.guid)",

    NULL};

const char gt_rocpd_graph_view[] =
    "CREATE VIEW graph_launches AS SELECT x.id, x.guid, c.string AS category, x.nid, x.pid, x.tid, "
    AGENT("a", "agent") "x.queue_id, " TIMES "x.graph_exec_id, x.kernel_dispatch_count, "
    "x.event_id, " LINEAGE " FROM rocpd_graph_launch x" WITH_EVENT WITH_AGENT;
/* clang-format on */
