// The sections of the page, from the document that `gputap report --json` prints.

const alarm = text => element("p", {className: "alarm"}, text);
const clipped = text => element("span", {className: "clipped", title: text}, text);
const byName = row => colourOf(row.name);
const SPREAD = [countColumn("Calls", "calls"), timeColumn("Median", "median_ns"),
                timeColumn("99%", "p99_ns"), timeColumn("Max", "max_ns")];
const processName = ({rank, pid}) => (rank == null ? `pid ${pid}` : `rank ${rank}`);
let timeline;

function section(title, ...content) {
    if (!content.flat().some(Boolean))
        return null;
    const id = title.toLowerCase().replaceAll(" ", "-");
    document.getElementById("links").append(element("a", {href: `#${id}`}, title));
    return element("section", {id}, element("h2", {}, title), ...content);
}

function opening(report) {
    const {device_sums: sums, steps, wholes} = report, command = report.processes[0]?.command ?? [];
    const figure = (value, text) => element("div", {className: "figure"}, element("b", {}, value), faint(text));
    const products = [...new Set(report.devices.map(device => device.product || device.name))];
    const title = [command[0]?.split("/").at(-1) ?? "Empty trace", ...command.slice(1)].join(" ");
    const peak = Math.max(0, ...report.devices.map(device => device.peak_memory_bytes));
    document.title = `${title.slice(0, 60)} · gputap`;
    return [
        element("h1", {}, title.length > 160 ? title.slice(0, 160) + "…" : title),
        faint([products.slice(0, 4).join(", "), report.contents].filter(Boolean).join(" · ")),
        ...report.problems.map(text => alarm(`${report.complete ? "Note" : "Incomplete"}: ${text}`)),
        ...report.warnings.map(text => alarm(`Warning: ${text}`)),
        ...report.selections.map(text => alarm(`Recorded with ${text}. Other work looks like idle time.`)),
        report.capture_switches.length && alarm("Capture was not on all the time."),
        (report.from_ns || report.to_ns) && alarm(
            `This page covers the time from ${timeText(report.from_ns ?? 0)} to ${report.to_ns ? timeText(report.to_ns) : "the end"}.`),
        element("div", {className: "figures"},
            figure(timeText(report.duration_ns), "traced"),
            sums.span_ns && figure(percentText(sums.busy_ns / sums.span_ns),
                                   wholes.devices.rows > 1 ? `busy, over ${wholes.devices.rows} GPUs` : "GPU busy"),
            wholes.kernels.rows && figure(timeText(wholes.kernels.total_ns), "in kernels"),
            steps && figure(timeText(steps.median_ns), `median of ${countText(steps.count)} steps`),
            peak && figure(bytesText(peak), "peak GPU memory"),
            report.lost && figure(countText(report.lost), report.lost > 1 ? "operations lost" : "operation lost"))];
}

function findings(report) {
    if (!report.findings.length)
        return report.examined_ns && faint("Nothing stands out in what was recorded.");
    return report.findings.map(finding => element("div", {className: "finding"},
        element("div", {}, element("b", {className: "stake"}, timeText(finding.total_ns)),
                faint(`${percentText(finding.total_ns / report.examined_ns)} of device time`)),
        element("div", {}, element("h3", {}, finding.title), element("p", {}, finding.evidence),
                element("p", {}, element("b", {}, "Try: "), finding.advice))));
}

function stack(rows, key) {
    const whole = rows.reduce((sum, row) => sum + row[key], 0);
    return element("div", {className: "stack"}, rows.map(row =>
        element("i", {title: `${row.name}: ${timeText(row[key])}`, style: `flex: ${100 * row[key] / whole}; background: ${row.colour}`})));
}

function deviceTime({device_sums: sums, idle_causes: causes}) {
    const IDLE = ["#f0a95b", "#e8936e", "#e5c653", "#ec8496", "#c9a58a"];
    const explained = sums.compute_ns + sums.exposed_collective_ns + sums.exposed_copy_ns;
    const rows = [
        {name: "computing", total_ns: sums.compute_ns, colour: "#5fc3a4"},
        {name: "collectives alone", total_ns: sums.exposed_collective_ns, hidden: sums.hidden_collective_ns, colour: "#b391e8"},
        {name: "copies alone", total_ns: sums.exposed_copy_ns, hidden: sums.hidden_copy_ns, colour: "#6f9ff0"},
        {name: "busy, in processes that kept totals only", total_ns: sums.busy_ns - explained, colour: "#62bfdc"},
        ...causes.map(({name, total_ns, ranges}, index) =>
            ({name: `idle: ${name}`, total_ns, inside: ranges[0]?.short_name ?? ranges[0]?.name, colour: IDLE[index % IDLE.length]})),
    ].filter(row => row.total_ns > 0 || row.hidden);
    return rows.length && [stack(rows, "total_ns"), table(rows, [
        nameColumn("Use", row => row.colour), column("Most inside", "inside", clipped), timeColumn("Hidden behind kernels", "hidden"),
        timeColumn("Time", "total_ns"), shareColumn("Share", "total_ns", sums.span_ns)])];
}

function showSpan({from_ns: from, total_ns: length}) {
    timeline.show(from - timeline.data.from_ns - length / 20, length * 1.1);
    document.getElementById("timeline").scrollIntoView();
}

function steps(steps) {
    const colours = {"matrix products": "#5fc3a4", attention: "#62bfdc", collectives: "#b391e8", copies: "#6f9ff0", idle: "#f0a95b"};
    const rows = steps.parts.map(part => ({...part, colour: colours[part.name] ?? "#a9c662"}));
    return [
        faint(`${countText(steps.count)} × ${steps.range ?? "graph launch"}: median ${timeText(steps.median_ns)}, ` +
              `99th percentile ${timeText(steps.p99_ns)}, longest ${timeText(steps.max_ns)}`),
        stack(rows, "mean_ns"),
        table(rows, [nameColumn("Part", row => row.colour), timeColumn("Typical", "typical_ns"),
                     timeColumn("Slowest 1%", "slowest_ns"), timeColumn("Extra", "extra_ns"), timeColumn("Mean", "mean_ns"),
                     shareColumn("Share", "mean_ns", steps.total_ns / steps.count)]),
        (steps.copy_bytes || steps.collective_bytes) && faint(
            `The mean step moves ${bytesText(steps.copy_bytes)} in copies and ${bytesText(steps.collective_bytes)} in collectives.`),
        table(steps.examples, [
            nameColumn("A typical step, and the slowest by their greatest cause"), timeColumn("Extra", "cause_ns"),
            column("Process", processName), timeColumn("Time", "total_ns"),
            column("At", row => row.from_ns + 1, (_, row) => button(`Show at ${timeText(row.from_ns)}`, () => showSpan(row)))])];
}

function kernelDetails(kernel) {
    const sizes = list => (list[0] ? list.filter((size, at) => !at || list.slice(at).some(next => next > 1)).join("×") : "auto");
    const names = new Set([kernel.name, kernel.symbol, ...kernel.shapes.map(shape => shape.symbol)].filter(Boolean));
    return [...[...names].map(name => element("p", {}, element("code", {}, name))), table(kernel.shapes, [
        column("Grid, in work-items", shape => sizes(shape.grid)), column("Block", shape => sizes(shape.block)),
        countColumn("Registers", "registers"), bytesColumn("Shared", "shared_bytes"), bytesColumn("Scratch", "scratch_bytes"),
        column("Occupancy", "occupancy_percent", (percent, shape) => `${percent}% ${shape.limited_by ?? ""}`),
        timeColumn("Total", "total_ns"), ...SPREAD], {whole: kernel.all_details})];
}

// A value of 0 is a measurement, so it keeps its column.
const realColumn = (title, key) => column(title, row => row[key]?.toString(),
    text => Number(text).toLocaleString("en-US", Math.abs(text) < 1000 ? {maximumSignificantDigits: 4} : {maximumFractionDigits: 0}));
const VALUES = [nameColumn("Counter"), column("GPU", "device"), realColumn("Mean", "mean"), realColumn("Min", "min"), realColumn("Max", "max"),
                column("Unit", "unit"), column("Measured", row => (row.measured ? `${countText(row.measured)} ×` : "not measured"))];
const COUNTED = [
    nameColumn("Kernel (click for its counters)", byName), column("GPU", "device"), countColumn("Calls", "calls"), timeColumn("Total", "total_ns"),
    column("GB/s", "bytes_per_second", rate => threeDigits(rate / 1e9)), column("GFLOP/s", "flops_per_second", rate => threeDigits(rate / 1e9)),
    column("FLOP a byte", row => (row.bytes_per_second && row.flops_per_second ? row.flops_per_second / row.bytes_per_second : null), threeDigits)];

const spark = (peaks, row) => element("span", {className: "spark"},
    row.over_time.map(bytes => element("i", {title: bytesText(bytes), style: `height: ${100 * bytes / peaks}%`})));

function timelineNotes({chosen_processes: chosen, detailed_processes: detailed, processes: most, lanes}, report) {
    const shown = new Set(lanes.map(lane => lane.process)).size;
    return [
        chosen < report.wholes.processes.rows && faint("The timeline has the chosen ranks only; the rest of the page covers all."),
        shown > detailed && faint(`Threads and single events are shown for ${detailed} processes; --ranks chooses which.`),
        shown == most && chosen > most && faint(`Processes after the first ${countText(most)} are left out.`)];
}

function tables(report) {
    const of = (key, columns, details) => table(report[key] ?? [], columns, {details, whole: report.wholes[key]?.rows});
    const total = key => [timeColumn("Total", "total_ns"), shareColumn("Share", "total_ns", report.wholes[key]?.total_ns)];
    const error = report.clock_error_ns;
    return [
        section("Kernels", of("kernels", [nameColumn("Kernel (click for its launch shapes)", byName), ...total("kernels"), ...SPREAD], kernelDetails)),
        section("Counters", of("counters", COUNTED, kernel => table(kernel.values, VALUES, {whole: kernel.all_details}))),
        section("Readings", of("readings", VALUES)),
        section("Operators", of("operators", [
            nameColumn("Operator", byName), column("Costliest kernel", "top_kernel", clipped), ...total("operators"),
            timeColumn("With inner ones", "inclusive_ns"), countColumn("Operations", "calls")])),
        section("Launch sites", of("launch_sites", [
            nameColumn("Kernel (click for the stack)", byName), column("Launched at", "place", clipped), ...total("launch_sites"),
            countColumn("Calls", "calls")], site => element("pre", {}, site.stack.join("\n")))),
        section("Ranks", report.late_ranks.length && [
            faint(`Who reaches ${countText(report.matched_collectives)} collectives last. `,
                  error == null ? "The error between the hosts' clocks is unknown." : error && `Hosts are aligned to within ${timeText(error)}.`),
            of("late_ranks", [column("Rank", row => `rank ${row.rank} on ${row.device ?? row.host}`),
                              timeColumn("Others waited", "total_ns"), total("late_ranks")[1], countColumn("Times last", "times_last"), countColumn("Of", "collectives"),
                              countColumn("Beyond clock error", "times_beyond_clock_error"), timeColumn("Mean lag", "mean_lag_ns")])]),
        section("Devices", of("devices", [
            column("Device", row => `${row.id} ${row.name}`), column("Used by", row => row.used_by.slice(0, 3).map(processName).join(", ") + (row.used_by[3] ? ", …" : "")),
            countColumn("Operations", "operations"), timeColumn("Idle", "idle_ns"), timeColumn("Busy", "busy_ns"),
            column("Share", row => (row.span_ns ? row.busy_ns / row.span_ns : null), shareBar)])),
        section("Memory", of("memory", [
            nameColumn("Where"), column("Over time", "peak_bytes", spark), bytesColumn("Peak", "peak_bytes"), timeColumn("At", "peak_at_ns"),
            countColumn("Allocations", "allocations"), bytesColumn("Not freed", "unfreed_bytes")])),
        section("Copies", of("copies", [nameColumn("Direction", byName), timeColumn("Total", "total_ns"), bytesColumn("Bytes", "bytes"), rateColumn("total_ns"), ...SPREAD])),
        section("Collectives", of("collectives", [
            nameColumn("Collective"), timeColumn("On device", "device_ns"), timeColumn("In calls", "total_ns"), countColumn("Calls", "calls"),
            countColumn("Ranks", "ranks"), bytesColumn("Bytes", "bytes"), rateColumn("device_ns"),
            timeColumn("Waited", "waited_ns"), column("Last rank", row => row.last_rank?.toString())])),
        section("Ranges", of("ranges", [
            nameColumn("Range", byName), column("Domain", "domain"), timeColumn("Total", "total_ns"), timeColumn("On device", "device_ns"),
            countColumn("Operations", "operations"), ...SPREAD])),
        section("Graph nodes", of("graph_nodes", [
            nameColumn("Work", byName), column("Node", row => `${row.graph}.${row.node}`), column("Captured in", "captured_in", clipped),
            column("Operator", "operator", clipped),
            ...total("graph_nodes"), countColumn("Calls", "calls"), timeColumn("Min", "min_ns"), timeColumn("Max", "max_ns")])),
        section("Calls", of("api", [nameColumn("Function", byName), ...total("api"), ...SPREAD, countColumn("Errors", "errors")])),
        section("Processes", of("processes", [
            column("Command", row => row.command.join(" ")), column("Rank", row => row.rank?.toString()), column("Pid", "pid"),
            column("Host", "host"), column("State", "state"), column("Status", "exit_status")]))];
}

function followTheme() {
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const turn = on => { document.documentElement.classList.toggle("dark", on); timeline?.redraw(); };
    dark.onchange = () => turn(dark.matches);
    document.getElementById("theme").onclick = () => turn();
    turn(dark.matches);
}

followTheme();
addEventListener("DOMContentLoaded", () => {
    const read = id => JSON.parse(document.getElementById(id).textContent);
    const report = read("report-data"), chart = read("timeline-data");
    timeline = chart.lanes.length ? new Timeline(chart) : null;
    document.querySelector("main").replaceChildren(...[
        ...opening(report),
        section("Findings", findings(report)),
        section("Endings", report.troubles && element("pre", {}, report.troubles)),
        section("Timeline", timeline?.nodes, timelineNotes(chart, report)),
        section("Device time", deviceTime(report)),
        section("Steps", report.steps && steps(report.steps)),
        ...tables(report),
        faint(report.tracer_estimate_ns && `Tracing may have added about ${timeText(report.tracer_estimate_ns)} of host time, over all threads. `,
              `Made by gputap ${report.version}.`),
    ].filter(Boolean));
});
