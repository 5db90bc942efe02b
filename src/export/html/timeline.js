// The timeline: one canvas the size of the view, which draws only the lanes and times in sight.

const GUTTER = 220, RULER = 26, HEADING = 24, ROW = 20, MEMORY_ROWS = 3, MOST_ROWS = 12, TALLEST = 558;
const LANE_ORDER = ["ranges", "calls", "kernels", "copies", "unfinished", "memory"];

// Events that overlap go to further rows, so nested ones lie below their parents.
function unpackSlices(numbers) {
    const rows = [];
    for (let at = 0, begin = 0; at < numbers.length; at += 3) {
        begin += numbers[at];
        let row = rows.find(row => row.reach <= begin) ?? rows[MOST_ROWS - 1];
        if (!row)
            rows.push(row = {reach: 0, spans: []});
        row.reach = Math.max(row.reach, begin + numbers[at + 1]);
        row.spans.push({begin, end: begin + numbers[at + 1], reach: row.reach, name: numbers[at + 2], value: 100});
    }
    return rows.map(row => row.spans);
}

function unpackCells(numbers, size) {
    const spans = [];
    for (let at = 0, end = 0; at < numbers.length; at += 3) {
        const begin = end;
        end += numbers[at] * size;
        if (numbers[at + 1])
            spans.push({begin, end, reach: end, value: numbers[at + 1], name: numbers[at + 2]});
    }
    return spans;
}

function* spansBetween(spans, from, to) {
    let low = 0;
    for (let high = spans.length; low < high;) {
        const middle = (low + high) >> 1;
        spans[middle].reach < from ? low = middle + 1 : high = middle;
    }
    for (; low < spans.length && spans[low].begin <= to; low++)
        if (spans[low].end >= from)
            yield spans[low];
}

function laneTitle({type, device, id, label}) {
    const gpu = device < 0 ? "GPU" : `GPU ${device}`;
    if (type == "unfinished")
        return "Never finished";
    if (type == "memory")
        return device < 0 ? "Pinned memory" : `${gpu} memory`;
    if (type == "ranges" || type == "calls")
        return `${type == "calls" ? "Calls" : "Ranges"} · ${label || (id < 0 ? "other threads" : `thread ${id}`)}`;
    return `${gpu} ${type}${id < 0 ? "" : ` · ${label || `stream ${id}`}`}`;
}

function arrangeLanes(data) {
    const place = lane => [lane.rank, lane.process, Math.max(LANE_ORDER.indexOf(lane.type), 1) >> 1,
                           lane.device, lane.id >>> 0, LANE_ORDER.indexOf(lane.type)];
    const lanes = data.lanes.map(lane => ({...lane, place: place(lane)}));
    lanes.sort((a, b) => a.place.map((part, at) => part - b.place[at]).find(Boolean) ?? 0);
    let top = 0;
    lanes.forEach((lane, index) => {
        if (lane.process != lanes[index - 1]?.process) {
            lane.heading = `${lane.rank < 0 ? "" : `Rank ${lane.rank} · `}pid ${lane.pid} on ${lane.host}`;
            top += HEADING;
        }
        lane.rows = unpackSlices(lane.slices);
        lane.cells = unpackCells(lane.cells, data.cell_ns);
        lane.peak = lane.cells.reduce((peak, cell) => Math.max(peak, cell.value), 0);
        lane.top = top;
        top = lane.bottom = top + 6 + ROW * (lane.type == "memory" ? MEMORY_ROWS : lane.rows.length || 1);
    });
    return lanes;
}

class Timeline {
    constructor(data) {
        this.data = data;
        this.lanes = arrangeLanes(data);
        this.colours = data.names.map(colourOf);
        this.length = Math.max(data.length_ns, 1);
        this.sampled = data.window_ns < data.period_ns;
        const whole = RULER + this.lanes.at(-1).bottom;
        this.height = Math.min(whole, TALLEST);
        this.canvas = element("canvas", {tabIndex: 0, style: `height: ${this.height}px`, ariaLabel: "Timeline"});
        this.box = element("div", {className: "lanes", onscroll: () => this.redraw()},
                           element("div", {style: `height: ${whole}px`}, this.canvas));
        this.status = faint();
        this.search = element("input", {type: "search", placeholder: "Highlight a name", oninput: () => this.highlight()});
        this.nodes = [
            element("div", {className: "tools"},
                button("Zoom in", () => this.zoom(1 / 4)), button("Zoom out", () => this.zoom(4)),
                button("All", () => this.show(0, this.length)),
                this.sampled && data.window_ns && button("Next sample of events", () => this.nextSample()),
                this.search, faint("Ctrl + wheel or double click zooms, dragging moves; W A S D work too.")),
            this.box, this.status];
        this.listen();
        this.show(0, this.length);
    }

    listen() {
        const {canvas} = this, tip = document.getElementById("tip");
        canvas.onwheel = event => {
            if (event.ctrlKey || event.metaKey)
                this.zoom(Math.exp(Math.max(-60, Math.min(event.deltaY, 60)) / 100), this.timeAt(event.offsetX));
            else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
                this.move(event.deltaX);
            else
                return;
            event.preventDefault();
        };
        canvas.ondblclick = event => this.zoom(event.shiftKey ? 4 : 1 / 4, this.timeAt(event.offsetX));
        canvas.onkeydown = event => !event.ctrlKey && !event.metaKey && ({
            w: () => this.zoom(1 / 1.5), s: () => this.zoom(1.5), a: () => this.move(-80), d: () => this.move(80),
        })[event.key]?.();
        canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
        canvas.onpointerleave = () => { tip.hidden = true; };
        canvas.onpointermove = event => {
            if (event.buttons)
                this.move(-event.movementX);
            tip.textContent = event.buttons ? "" : this.describe(event.offsetX, event.offsetY);
            tip.hidden = !tip.textContent;
            tip.style.left = `${Math.min(event.clientX + 12, innerWidth - 300)}px`;
            tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight)}px`;
        };
        new ResizeObserver(() => this.draw()).observe(canvas);
    }

    timeAt(x) { return this.from + (x - GUTTER) / this.scale; }
    xOf(time) { return GUTTER + (time - this.from) * this.scale; }
    move(pixels) { this.show(this.from + pixels / this.scale, this.span); }

    zoom(factor, around = this.from + this.span / 2) {
        factor = Math.max(factor, 100 / this.span);
        this.show(around - (around - this.from) * factor, this.span * factor);
    }

    show(from, span) {
        this.span = Math.min(span, this.length);
        this.from = Math.max(0, Math.min(from, this.length - this.span));
        this.redraw();
    }

    nextSample() {
        const {period_ns: period, window_ns: window} = this.data, count = Math.ceil(this.length / period);
        const starts = Array.from({length: count}, (_, step) => (Math.floor(this.from / period) + 1 + step) % count * period);
        const hasEvents = start => this.lanes.some(lane => lane.rows.some(
            row => [...spansBetween(row, start, start + window)].some(span => span.begin >= start)));
        this.show(starts.find(hasEvents) ?? starts[0], window);
    }

    highlight() {
        const wanted = this.search.value.toLowerCase();
        this.colours = this.data.names.map(name => (name.toLowerCase().includes(wanted) ? colourOf(name) : "#88888840"));
        this.redraw();
    }

    redraw() { this.frame ??= requestAnimationFrame(() => { this.frame = null; this.draw(); }); }

    // The view in parts, each of which a lane shows either as single events or as cells.
    parts(lane) {
        const period = this.data.period_ns, window = lane.window_ns, to = this.from + this.span;
        if (window == period || !lane.rows.length || window * this.scale < 40)
            return [{from: this.from, to, exact: window == period && lane.rows.length > 0}];
        const parts = [];
        for (let start = Math.floor(this.from / period) * period; start < to; start += period)
            parts.push({from: Math.max(start, this.from), to: Math.min(start + window, to), exact: true},
                       {from: Math.max(start + window, this.from), to: Math.min(start + period, to), exact: false});
        return parts.filter(part => part.from < part.to);
    }

    // What is narrower than a pixel adds to the height of that pixel's bar.
    drawSpans(pen, spans, {from, to, exact}, top) {
        const height = ROW - 2, left = Math.floor(this.xOf(from)), right = this.xOf(to);
        const busy = new Float32Array(right - left + 2), greatest = busy.slice(), names = new Int32Array(busy.length);
        for (const span of spansBetween(spans, from, to)) {
            const begin = Math.max(this.xOf(span.begin), left), end = Math.min(this.xOf(span.end), right);
            if (end - begin < 3) {
                for (let x = Math.floor(begin); x <= end; x++) {
                    const part = (Math.min(end, x + 1) - Math.max(begin, x)) * span.value / 100 + 1e-9;
                    busy[x - left] += part;
                    if (part > greatest[x - left])
                        [greatest[x - left], names[x - left]] = [part, span.name];
                }
                continue;
            }
            const filled = Math.max(height * span.value / 100, 2), letters = Math.floor((end - begin - 8) / 6.7);
            pen.fillStyle = this.colours[span.name];
            pen.fillRect(begin, top + height - filled, end - begin - (exact ? 0.7 : 0), filled);
            if (letters > 2 && exact) {
                const name = this.data.names[span.name];
                pen.fillStyle = "#10141b";
                pen.fillText(name.length > letters ? name.slice(0, letters - 1) + "…" : name, begin + 4, top + 13);
            }
        }
        busy.forEach((share, x) => {
            const filled = share && Math.max(height * Math.min(share, 1), 2);
            pen.fillStyle = this.colours[names[x]];
            pen.fillRect(left + x, top + height - filled, 1, filled);
        });
    }

    drawMemory(pen, lane, top, ink) {
        const height = MEMORY_ROWS * ROW - 2, peaks = new Float64Array(this.width);
        for (const cell of spansBetween(lane.cells, this.from, this.from + this.span))
            for (let x = Math.max(Math.floor(this.xOf(cell.begin)), GUTTER); x < Math.min(this.xOf(cell.end), this.width); x++)
                peaks[x] = Math.max(peaks[x], cell.value);
        pen.fillStyle = ink("faint");
        pen.fillText(`peak ${bytesText(lane.peak)}`, 18, top + 13 + ROW);
        pen.fillStyle = "#6f9ff0a0";
        peaks.forEach((bytes, x) => pen.fillRect(x, top + height, 1, -height * bytes / lane.peak));
    }

    drawLane(pen, lane, top, ink) {
        if (lane.heading) {
            pen.fillStyle = ink("page");
            pen.fillRect(0, top - HEADING, this.width, HEADING);
            pen.fillStyle = ink("ink");
            pen.fillText(lane.heading, 8, top - 8);
        }
        pen.fillStyle = ink(lane.type == "unfinished" ? "alarm" : "faint");
        pen.fillText(laneTitle(lane).slice(0, 40), 18, top + 17, GUTTER - 24);
        if (lane.type == "memory")
            return this.drawMemory(pen, lane, top + 4, ink);
        for (const part of this.parts(lane))
            (part.exact ? lane.rows : [lane.cells]).forEach((spans, row) => this.drawSpans(pen, spans, part, top + 4 + row * ROW));
    }

    ticks() {
        const rough = 130 / this.scale, power = 10 ** Math.max(Math.floor(Math.log10(rough)), 0);
        const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough), ticks = [];
        const start = this.data.from_ns + this.from;
        const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => start + this.span >= size) ?? [1, "ns"];
        const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
        for (let index = 0, first = Math.ceil(start / step); index * step <= this.span; index++) {
            const time = (first + index) * step;
            ticks.push({x: this.xOf(time - this.data.from_ns), text: `${(time / size).toFixed(digits)} ${unit}`});
        }
        return ticks;
    }

    draw() {
        const {canvas, data} = this, pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
        const ink = name => style.getPropertyValue(`--${name}`), offset = RULER - this.box.scrollTop;
        this.width = Math.max(canvas.clientWidth, GUTTER + 1);
        this.scale = (this.width - GUTTER) / this.span;
        canvas.width = this.width * devicePixelRatio;
        canvas.height = this.height * devicePixelRatio;
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = "11px ui-monospace, monospace";
        pen.fillStyle = ink("line");
        this.ticks().forEach(({x}) => pen.fillRect(Math.floor(x), 0, 1, this.height));
        for (const lane of this.lanes)
            if (lane.bottom + offset > RULER && lane.top + offset - HEADING < this.height)
                this.drawLane(pen, lane, lane.top + offset, ink);
        pen.clearRect(0, 0, this.width, RULER);
        pen.fillStyle = ink("faint");
        this.ticks().forEach(({x, text}) => pen.fillText(text, x, 15));
        pen.fillStyle = ink("accent");
        for (let start = 0; this.sampled && data.window_ns && start < this.length; start += data.period_ns) {
            const left = Math.max(this.xOf(start), GUTTER), right = Math.min(this.xOf(start + data.window_ns), this.width);
            if (right >= left)
                pen.fillRect(left, RULER - 4, Math.max(right - left, 2), 3);
        }
        const from = Math.floor(data.from_ns + this.from), to = Math.ceil(from + this.span);
        const zoomed = this.span < this.length;
        this.status.replaceChildren(`${timeText(this.span)} in view. `, ...(!this.sampled ? [] : [
            `Bars show how busy each ${timeText(data.cell_ns)} was; all single events are kept where the ruler is marked. `,
            ...(zoomed ? ["For all of this view: ", element("code", {}, `gputap export -f html --from ${from}ns --to ${to}ns`)] : [])]));
    }

    describe(x, y) {
        const at = y - RULER + this.box.scrollTop, time = this.timeAt(x), near = 2 / this.scale;
        const lane = y > RULER && this.lanes.find(lane => lane.top <= at && at < lane.bottom);
        const part = lane && this.parts(lane).find(part => part.from <= time && time <= part.to);
        if (!part)
            return lane ? laneTitle(lane) : "";
        const spans = part.exact ? lane.rows[Math.floor(Math.max(at - lane.top - 4, 0) / ROW)] ?? [] : lane.cells;
        const span = spansBetween(spans, time, time).next().value ?? spansBetween(spans, time - near, time + near).next().value;
        if (!span)
            return "";
        const name = this.data.names[span.name], when = `at ${timeText(this.data.from_ns + span.begin)}`;
        if (lane.type == "memory")
            return `${bytesText(span.value)} ${when}`;
        return part.exact ? `${name}\n${timeText(span.end - span.begin)}, ${when}`
                          : `${span.value}% busy for ${timeText(span.end - span.begin)}, ${when}\nLongest: ${name}`;
    }
}
