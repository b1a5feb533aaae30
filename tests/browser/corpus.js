// The page of the real corpus, against gold.json.

const assert = require("node:assert/strict");
const { downloadCsv, drawn, gold, openTable, points, redrawn, tooltipOf, withPage } = require("./support.js");

const systems = gold("gold_coldstart_summary").filter(({ scope }) => scope === "pooled");
const ranked = systems.filter(({ rank }) => rank != null);
const medians = async (page) => (await points(page, "cold-starts", "median")).map(({ x }) => Math.round(x * 1000));
const sum = (values) => values.reduce((a, b) => a + b, 0);

async function figuresEqualGold(page) {
  assert.deepEqual(await medians(page), ranked.map((row) => row.delay_ms_p50));
  const boots = sum(systems.map((row) => row.n + row.n_failed_boots));
  assert.equal((await points(page, "cold-starts", "boots")).length, boots);
  assert.ok((await page.textContent(".answers")).includes(`${ranked[0].delay_ms_p50.toLocaleString("en-US")} ms`));
  assert.ok((await page.textContent(".worst")).includes(gold("gold_findings")[0].message));

  const stacks = await page.$eval("#where-a-cold-start-goes .plot", ({ data }) => data[0].x.map((_, at) => data.map(({ x }) => x[at])));
  for (const parts of stacks) {
    assert.ok(gold("gold_coldstart_anatomy").some(({ total_s }) => Math.abs(total_s - sum(parts)) < 0.01), `${parts}`);
  }

  const runs = gold("gold_sweep_latency");
  const marks = await points(page, "load-tests", "runs");
  assert.ok(marks.some(({ symbol }) => symbol === "x-thin"));
  for (const { x, y, symbol } of marks) {
    const run = runs.find((run) => run.requests_per_s === x && (run.ttft_ms_p99 ?? run.ttft_ms_p50) === y);
    assert.ok(run, `no run at ${x}, ${y}`);
    assert.equal(symbol === "x-thin", run.is_truncated === true || run.failed_share > 0.05);
  }
}

async function tablesSortAndDownload(page) {
  await openTable(page, "cold-starts", "Ranking");
  const heading = page.locator("#cold-starts th", { hasText: "Median" });
  const column = (await heading.evaluate((cell) => cell.cellIndex)) + 1;
  await heading.locator("button").dblclick();
  const slowestFirst = ranked.map((row) => row.delay_ms_p50).sort((a, b) => b - a);
  const cells = await page.locator(`#cold-starts td:nth-child(${column})`).allTextContents();
  assert.deepEqual(cells, slowestFirst.map((ms) => ms.toLocaleString("en-US")));
  const [names, ...rows] = (await downloadCsv(page, "cold-starts")).trim().split("\r\n").map((line) => line.split(","));
  assert.deepEqual(rows.map((row) => Number(row[names.indexOf('"delay_ms_p50"')])), slowestFirst);
}

async function filterLivesInTheUrl(page) {
  const { engine } = ranked.at(-1);
  const expected = ranked.filter((row) => row.engine === engine).map((row) => row.delay_ms_p50);
  assert.ok(expected.length < ranked.length);
  const colour = (await points(page, "cold-starts", "boots")).at(-1).colour;
  await redrawn(page, () => page.selectOption("select[name=engine]", engine));
  assert.deepEqual(await medians(page), expected);
  assert.equal(await page.locator("#cold-starts tbody tr").count(), expected.length);
  assert.equal((await points(page, "cold-starts", "boots")).at(-1).colour, colour);
  assert.equal(await page.locator("#gateways").count(), 0);
  await page.reload();
  await drawn(page);
  assert.deepEqual(await medians(page), expected);
  await redrawn(page, () => page.click("#filters >> text=Clear"));
  assert.equal((await medians(page)).length, ranked.length);
}

async function fitsDarkAndAPhone(page) {
  const inks = () => page.$eval("#cold-starts .xtick text", (tick) => [tick.style.fill, getComputedStyle(document.body).color]);
  const light = await inks();
  await redrawn(page, () => page.emulateMedia({ colorScheme: "dark" }));
  (await inks()).forEach((ink, at) => assert.notEqual(ink, light[at]));
  await redrawn(page, () => page.setViewportSize({ width: 360, height: 740 }));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}

withPage(async (page) => {
  await figuresEqualGold(page);
  assert.match(await tooltipOf(page, "#cold-starts .point"), /emberserve\/.*\.json/);
  await tablesSortAndDownload(page);
  await filterLivesInTheUrl(page);
  await fitsDarkAndAPhone(page);
});
