// The page of a project that browser.rs makes up: two commits, of which the second is twice as slow, and names that
// look like markup and formulas.

const assert = require("node:assert/strict");
const { downloadCsv, openTable, points, redrawn, tooltipOf, withPage } = require("./support.js");

const hostile = process.argv[3];
const pairs = (marks) => marks.map(({ x, y }) => [x, y]);

async function chartsHoldTheFigures(page) {
  assert.deepEqual(await page.$eval("#load-tests .plot", ({ layout }) => layout.shapes.map(({ y0 }) => y0)), [250]);
  const failed = (await points(page, "load-tests", "runs")).filter(({ symbol }) => symbol === "x-thin");
  assert.deepEqual(pairs(failed), [[40, 400], [40, 800]]);
  // 3.60 USD an hour is 1 USD per million tokens at 1,000 tokens a second.
  assert.deepEqual(pairs(await points(page, "cost", "frontier")), [[0.5, 60], [1, 30]]);
  assert.deepEqual(pairs(await points(page, "trends", "median")), [[0, 7], [1, 14]]);
  assert.deepEqual(pairs(await points(page, "trends", "runs")).slice(0, 2), [[0, 100], [1, 200]]);
  assert.deepEqual(pairs(await points(page, "server-metrics", "output_tok_s")), [["2026-02-25T06:13:30", 100], ["2026-02-25T06:13:40", 300]]);
  assert.equal(await page.locator("#gateways, #scoring, #engine-boots, #corrections").count(), 0);
}

async function textStaysText(page) {
  await openTable(page, "load-tests", "Latency under load");
  for (const place of [".answers", "#cold-starts .row-name", "#load-tests h3", "#load-tests .panel .legend", "#load-tests td", "select[name=model]"]) {
    assert.ok((await page.locator(place).first().textContent()).includes(hostile), place);
  }
  assert.ok((await tooltipOf(page, "#load-tests .point")).includes(hostile));
  assert.deepEqual(await page.locator("#trends .plot").last().locator(".xtick").allTextContents(), ["<b>z</b>", "=1+1"]);
  assert.equal(await page.locator("img").count(), 0);
  const csv = await downloadCsv(page, "load-tests");
  assert.ok(csv.includes(`,"'=1+1",`) && !csv.includes('"='), csv);
}

async function aMedianIsNotShownBesidePartOfItsBoots(page) {
  assert.equal((await points(page, "cold-starts", "median"))[0].x, 9);
  await redrawn(page, () => page.selectOption("select[name=tag]", "commit==1+1"));
  assert.deepEqual((await points(page, "cold-starts", "boots")).map(({ x }) => x), [14, 18]);
  assert.deepEqual(await points(page, "cold-starts", "median"), []);
  assert.deepEqual(pairs(await points(page, "load-tests", "runs")), [[10, 200], [20, 400], [40, 800]]);
}

withPage(async (page) => {
  await chartsHoldTheFigures(page);
  await textStaysText(page);
  await aMedianIsNotShownBesidePartOfItsBoots(page);
});
