// Tables that sort, and download as CSV.

const TABLE_ROWS_AT_ONCE = 15;

const allRows = (frame) => frame.rows;
const keptRows = (frame) => kept(frame.rows, ([labels]) => labels);

/** A frame's rows as objects by column name. */
const recordsOf = (frame) =>
  frame.rows.map(([labels, cells]) => ({ labels, ...Object.fromEntries(frame.columns.map(({ name }, at) => [name, cells[at]])) }));

/** The table that the reader has open in each section, if any. */
const openTables = new Map();

/** A button for each frame that has rows, and below them the table of the one pressed. */
function tableTabs(section, frames, rowsOf, startsOpen) {
  const filled = frames.map((frame) => ({ frame, rows: rowsOf(frame) })).filter(({ rows }) => rows.length > 0);
  if (filled.length === 0) return null;
  const shown = el("div.panel");
  const buttons = filled.map(({ frame, rows }) => {
    const onclick = () => show(openTables.set(section, button.ariaPressed === "true" ? null : frame).get(section));
    const size = rows.length < frame.total ? `${number(rows.length)} of ${number(frame.total)}` : number(rows.length);
    const button = el("button", { type: "button", onclick }, inline(frame.title), el("small", size));
    return button;
  });
  function show(wanted) {
    const open = filled.find(({ frame }) => frame === wanted);
    buttons.forEach((button, at) => (button.ariaPressed = String(filled[at] === open)));
    shown.hidden = !open;
    shown.replaceChildren(...(open ? tableWithNotes(open) : []));
  }
  show(openTables.has(section) ? openTables.get(section) : startsOpen && filled[0].frame);
  return [el("div.tabs", el("span", "Tables"), buttons), shown];
}

function tableWithNotes({ frame, rows }) {
  const cut = cutNote({ items: frame.rows, total: frame.total }, "row", frame.table);
  return [frame.note && note(inline(frame.note)), ...table(frame, rows.map(([, cells]) => cells)), cut].filter(Boolean);
}

function table(frame, rows) {
  const columns = frame.columns.map((column, at) => ({ ...column, at })).filter(({ at }) => rows.some((row) => row[at] != null));
  const [body, buttons] = [el("tbody"), el("div.table-actions")];
  let sorted = rows;
  const download = el("button", { type: "button", onclick: () => save(`${frame.table}.csv`, csv(frame.columns, sorted)) }, "Download CSV");
  function fill() {
    body.replaceChildren();
    const line = (row) => el("tr", columns.map((column) => cell(column, row[column.at])));
    const [, more] = unfolding(body, sorted, TABLE_ROWS_AT_ONCE, "row", (some) => some.map(line));
    buttons.replaceChildren(more, download, el("code", frame.table));
  }
  const headings = columns.map((column) => {
    const button = el("button", { type: "button", title: column.meaning }, column.heading, column.unit && el("small", column.unit));
    const heading = el(column.is_number ? "th.number" : "th", { scope: "col" }, button);
    button.addEventListener("click", () => {
      const isDescending = heading.ariaSort === "ascending";
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = isDescending ? "descending" : "ascending";
      sorted = sortedBy(rows, column, isDescending ? -1 : 1);
      fill();
    });
    return heading;
  });
  fill();
  return [el("div.scrolls", { tabindex: 0 }, el("table", el("thead", el("tr", headings)), body)), buttons];
}

/** Unknown values come last either way. */
function sortedBy(rows, { at, is_number }, direction) {
  const compare = is_number ? (a, b) => a - b : (a, b) => compareText(String(a), String(b));
  return rows.toSorted(({ [at]: a }, { [at]: b }) => (a == null || b == null ? (a == null) - (b == null) : direction * compare(a, b)));
}

function cell(column, value) {
  if (value == null) return el(column.is_number ? "td.number.unknown" : "td.unknown", "–");
  if (column.is_number) return el("td.number", number(value));
  if (typeof value === "boolean") return el("td", value ? "yes" : "no");
  const text = Array.isArray(value) ? value.join(", ") : value;
  return el(text.length > 24 ? "td.long" : "td", text);
}

/** Exact values under the table's own column names. */
function csv(columns, rows) {
  return [columns.map(({ name }) => name), ...rows].map((row) => `${row.map(csvField).join(",")}\r\n`).join("");
}

/** A spreadsheet would run text that starts like a formula, so such text gets an apostrophe first. */
function csvField(value) {
  if (value == null) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = Array.isArray(value) ? value.join(";") : value;
  // Where the list separator is a semicolon or a tab, a cell can also start after one of those, or on a new line.
  const inert = text.replace(/(^|[;\t\r\n])(?=[ "]*[=+\-@])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}

function save(name, text) {
  // Without the byte-order mark, Excel does not read it as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
