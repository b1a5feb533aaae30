// A chart with a named row for each system, under a heading for each group. The names are HTML beside the plot, or on
// a phone above each row, and the plot's y is in pixels from its top.

const narrow = matchMedia("(max-width: 720px)");
const ROWS_AT_ONCE = 14;
const AXIS_HEIGHT = 44;

/** Rows are `{group, name, figure, detail}`. `drawing` gets them with their `y`, and gives the traces and layout. */
function rowChart(key, rows, drawing) {
  const holder = el("div");
  function show(isWhole) {
    if (isWhole) opened.add(key);
    const shown = isWhole ? rows : rows.slice(0, ROWS_AT_ONCE);
    const button = el("button.more", { type: "button", onclick: () => show(true) }, `Show all ${count(rows.length, "row")}`);
    button.hidden = shown.length === rows.length;
    holder.replaceChildren(rowPlot(shown, drawing), button);
  }
  show(opened.has(key));
  return holder;
}

function rowPlot(rows, drawing) {
  const [rowHeight, middle] = narrow.matches ? [62, 45] : [32, 16];
  const lines = [];
  let height = 0;
  const addLine = (selector, size, content) => {
    lines.push(el(selector, { style: `height: ${size}px` }, content));
    height += size;
  };
  const placed = rows.map((row, at) => {
    if (row.group !== rows[at - 1]?.group) addLine("div.row-group", 32, el("span", { title: row.group }, row.group));
    const figures = el("span.row-figures", el("b", row.figure), el("small", row.detail));
    addLine("div.row", rowHeight, [el("span.row-name", { title: row.name }, row.name), figures]);
    return { ...row, y: height - rowHeight + middle };
  });
  const { traces, xaxis, ...layout } = drawing(placed);
  const chart = plot(height + AXIS_HEIGHT, traces, {
    ...layout,
    xaxis: { ...xaxis, tickangle: 0 },
    yaxis: { range: [height, 0], visible: false, fixedrange: true },
    margin: { l: 10, r: 14, t: 0, b: AXIS_HEIGHT },
  });
  return el("div.rows", el("div.row-labels", lines), chart);
}
