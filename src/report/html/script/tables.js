// The lake's tables sort, and download as CSV.

const sorts = remembered("sorts");
const textOrder = new Intl.Collator("en", { numeric: true });

/** The stored value, which the text may round. Unknown is null. */
function valueOf(cell) {
  if (cell.matches(".unknown")) return null;
  const value = cell.dataset.v ?? cell.textContent.replace(/\n$/, "");
  return cell.matches(".n") ? Number(value) : value;
}

/** Unknown values come last either way. */
function sort(table, column, order) {
  const compare = (a, b) => (typeof a === "number" ? a - b : textOrder.compare(a, b)) * (order === "ascending" ? 1 : -1);
  const rows = [...table.tBodies[0].rows].map((row) => ({ row, value: valueOf(row.cells[column]) }));
  rows.sort(({ value: a }, { value: b }) => (a === null || b === null ? (a === null) - (b === null) : compare(a, b)));
  table.tBodies[0].append(...rows.map(({ row }) => row));
  all("thead th", table).forEach((heading, at) => (heading.ariaSort = at === column ? order : null));
}

/** A spreadsheet would run text that starts like a formula, so such text gets an apostrophe first. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  // Where the list separator is a semicolon or a tab, a cell can also start after one of those.
  const inert = value.replace(/(^|[;\t\r\n])(?=[ "]*[=+\-@])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}

function download(table) {
  const names = all("thead th", table).map((heading) => heading.dataset.name);
  const rows = all("tbody tr:not(.filtered)", table).map((row) => [...row.cells].map(valueOf));
  const text = [names, ...rows].map((row) => `${row.map(csvField).join(",")}\r\n`).join("");
  // Without the byte-order mark, Excel does not read it as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${table.dataset.table}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function button(contents, onclick) {
  const element = Object.assign(document.createElement("button"), { type: "button", onclick });
  element.append(...contents);
  return element;
}

for (const table of all("table[data-table]")) {
  const { id } = table.closest("details");
  const headings = all("thead th", table);
  headings.forEach((heading, column) => {
    const sortByIt = () => {
      sort(table, column, heading.ariaSort === "ascending" ? "descending" : "ascending");
      sorts.set(id, { name: heading.dataset.name, order: heading.ariaSort });
    };
    heading.append(button([...heading.childNodes], sortByIt));
    if (sorts.values[id]?.name === heading.dataset.name) sort(table, column, sorts.values[id].order);
  });
  table.parentElement.nextElementSibling.prepend(button(["Download CSV"], () => download(table)));
}
