// Figures, elements and tables. Strings become text nodes, never markup.

function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.flat().filter(child => child));
    return node;
}

const faint = (...text) => element("p", {className: "faint"}, ...text);
const button = (text, onclick) => element("button", {onclick}, text);
const threeDigits = value => value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
const countText = count => count.toLocaleString("en-US");
const percentText = share => (100 * share).toFixed(1) + "%";

function timeText(ns) {
    const units = [[3600e9, "h"], [120e9, "min", 60e9], [999.5e6, "s", 1e9], [999.5e3, "ms", 1e6], [999.5, "µs", 1e3]];
    const [least, unit, size = least] = units.find(([least]) => Math.abs(ns) >= least) ?? [];
    return unit ? `${ns < 0 ? "-" : ""}${threeDigits(Math.abs(ns) / size)} ${unit}` : `${Math.round(ns)} ns`;
}

function bytesText(bytes) {
    const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
    return power ? `${threeDigits(bytes / 1024 ** power)} ${" KMGTP"[power]}iB` : `${Math.round(bytes)} B`;
}

// A name has one colour everywhere. Only its bare function name counts, which shortening keeps.
function colourOf(name) {
    const colours = ["#6f9ff0", "#5fc3a4", "#f0a95b", "#b391e8", "#ec8496", "#62bfdc",
                     "#a9c662", "#e5c653", "#de8fce", "#8f9bf0", "#e8936e", "#7fc98a"];
    let hash = 7;
    for (const letter of name.replace(/^void |\(anonymous namespace\)|\w*::/g, "").split(/[(<]/)[0].slice(0, 60))
        hash = (hash * 31 + letter.codePointAt(0)) % 1000003;
    return colours[hash % colours.length];
}

const swatch = colour => element("i", {className: "swatch", style: `background: ${colour}`});
const shareBar = share => element("span", {className: "share", style: `--share: ${100 * share}%`}, percentText(share));

// A column has a title, a key or function that gives a row's value, and a way to show that.
function column(title, key, show = value => String(value)) {
    return {title, value: typeof key == "function" ? key : row => row[key], show};
}
const timeColumn = (title, key) => column(title, key, timeText);
const countColumn = (title, key) => column(title, key, countText);
const bytesColumn = (title, key) => column(title, key, bytesText);
const shareColumn = (title, key, whole) => column(title, row => (whole ? row[key] / whole : null), shareBar);
const rateColumn = key => column("Rate", row => (row[key] ? row.bytes * 1e9 / row[key] : null), rate => bytesText(rate) + "/s");
const nameColumn = (title, colour) =>
    column(title, "name", (name, row) => [colour && swatch(colour(row)), row.short_name ?? name]);

function tableRow(row, columns, details) {
    const line = element("tr", {}, columns.map(({value, show}, index) =>
        element("td", index ? {} : {className: "name", title: value(row)},
                value(row) == null ? "–" : show(value(row), row))));
    if (!details)
        return line;
    let opened;
    const toggle = () => {
        opened ??= element("tr", {className: "details"}, element("td", {colSpan: columns.length}, details(row)));
        opened.isConnected ? opened.remove() : line.after(opened);
    };
    return Object.assign(line, {className: "opens", tabIndex: 0, onclick: toggle,
                                onkeydown: event => event.key == "Enter" && toggle()});
}

// Leaves out columns with nothing to say. `whole` is the number of rows that the trace has.
function table(rows, allColumns, {details, whole = rows.length} = {}) {
    const FIRST_ROWS = 12;
    if (!rows.length)
        return null;
    const columns = allColumns.filter(({value}, index) => !index || rows.some(value));
    const body = element("tbody"), sorted = [...rows];
    let limit = FIRST_ROWS;
    const filter = element("input", {type: "search", placeholder: "Filter", oninput: fill});
    const more = button(`Show all ${countText(rows.length)}`, () => { limit = Infinity; fill(); });
    const heads = columns.map(({title}, index) => element("th", {}, button(title, () => sort(index))));

    function fill() {
        const wanted = filter.value.toLowerCase();
        const matches = sorted.filter(row => columns[0].value(row).toLowerCase().includes(wanted));
        body.replaceChildren(...matches.slice(0, limit).map(row => tableRow(row, columns, details)));
        more.hidden = matches.length <= limit;
    }

    function sort(index) {
        const before = heads[index].ariaSort, {value} = columns[index];
        const rising = before ? before == "descending" : !index;
        const {compare} = new Intl.Collator("en", {numeric: true});
        heads.forEach(head => head.removeAttribute("aria-sort"));
        heads[index].ariaSort = rising ? "ascending" : "descending";
        sorted.sort((a, b) => (rising ? 1 : -1) * (typeof value(a) == "string"
            ? compare(value(a), value(b)) : (value(a) ?? -1) - (value(b) ?? -1)));
        fill();
    }

    fill();
    return element("div", {},
        element("div", {className: "scroll"}, element("table", {}, element("thead", {}, element("tr", {}, heads)), body)),
        rows.length > FIRST_ROWS && element("div", {className: "tools"}, filter, more,
            whole > rows.length && faint(`The first ${countText(rows.length)} of ${countText(whole)}; gputap report has all.`)));
}
