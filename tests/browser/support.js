// Opens the page in the folder that the first argument names, and fails on any error or request that it makes.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const folder = process.argv[2];
const url = pathToFileURL(path.join(folder, "index.html")).href;
const gold = (table) => JSON.parse(fs.readFileSync(path.join(folder, "gold.json"))).tables[table].rows;

function onPath(program) {
  const found = process.env.PATH.split(path.delimiter).map((place) => path.join(place, program)).find(fs.existsSync);
  assert.ok(found, `${program} is not on the PATH`);
  return found;
}

const drawn = (page) => page.waitForSelector('body[aria-busy="false"]');

/** Does something that makes the page build its sections anew, and waits for that. */
async function redrawn(page, action) {
  const old = await page.$("main > section");
  await action();
  await page.waitForFunction((section) => !section.isConnected, old);
  await drawn(page);
}

async function withPage(check) {
  const browser = await chromium.launch({ executablePath: onPath("chromium"), args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, timezoneId: "Asia/Tokyo", locale: "de-DE" });
    const faults = [];
    page.setDefaultTimeout(180_000);
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("request", (request) => !request.url().startsWith(url) && faults.push(`request for ${request.url()}`));
    await page.goto(url);
    assert.deepEqual(faults, []);
    await drawn(page);
    await check(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/** The points that Plotly holds in a section's traces of one name. */
function points(page, section, name) {
  const read = (plots, name) =>
    plots
      .flatMap((plot) => plot.data.filter((trace) => trace.name === name))
      .flatMap((trace) => trace.x.map((x, at) => ({ x, y: trace.y[at], symbol: Array.isArray(trace.marker.symbol) ? trace.marker.symbol[at] : trace.marker.symbol, colour: trace.marker.color })));
  return page.$$eval(`#${section} .plot`, read, name);
}

async function openTable(page, section, title) {
  const tab = page.locator(`#${section} .tabs button`, { hasText: title });
  if ((await tab.getAttribute("aria-pressed")) !== "true") await tab.click();
}

async function downloadCsv(page, section) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(`#${section} >> text=Download CSV`)]);
  return fs.readFileSync(await download.path(), "utf8");
}

async function tooltipOf(page, selector) {
  const mark = page.locator(selector).first();
  await mark.evaluate((element) => element.scrollIntoView({ block: "center" }));
  // Scrolling hides the tooltip, so that must be over first.
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const { x, y, width, height } = await mark.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  return page.locator("#tooltip:not([hidden])").textContent();
}

module.exports = { downloadCsv, drawn, gold, openTable, points, redrawn, tooltipOf, withPage };
