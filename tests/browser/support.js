// Opens the page in the folder that the first argument names, and runs the check that the second names.
// It fails on any error or request that the page makes.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [folder, checkName] = process.argv.slice(2);
const url = pathToFileURL(path.join(folder, "index.html")).href;
const gold = (table) => JSON.parse(fs.readFileSync(path.join(folder, "gold.json"))).tables[table].rows;

function onPath(program) {
  const found = process.env.PATH.split(path.delimiter).map((place) => path.join(place, program)).find(fs.existsSync);
  assert.ok(found, `${program} is not on the PATH`);
  return found;
}

async function run(checks) {
  const args = ["--disable-gpu", "--disable-quic"];
  const browser = await chromium.launch({ executablePath: onPath("chromium"), args });
  const faults = [];
  async function open(options) {
    const viewport = { width: 1280, height: 900 };
    const page = await browser.newPage({ viewport, timezoneId: "Asia/Tokyo", locale: "de-DE", ...options });
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("request", (request) => !request.url().startsWith(url) && faults.push(`request for ${request.url()}`));
    await page.goto(url);
    return page;
  }
  try {
    await checks[checkName](await open(), open);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

const settled = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
const openFolds = (page) => page.$$eval("main details", (folds) => folds.forEach((fold) => (fold.open = true)));
const chart = (within, title) => within.locator("figure").filter({ has: (within.page?.() ?? within).locator("figcaption", { hasText: title }) });

/** The mark whose tip has all these texts. */
const mark = (within, ...texts) => within.locator(`.mark${texts.map((text) => `[aria-label*=${JSON.stringify(text)}]`).join("")}`);

async function middleOf(shape) {
  await shape.evaluate((element) => element.scrollIntoView({ block: "center" }));
  // Scrolling hides the tooltip, so that must be over first.
  await settled(shape.page());
  return shape.evaluate((element) => {
    const { x, y, width, height } = element.lastElementChild.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  });
}

async function tooltipOver(shape) {
  await shape.page().mouse.move(...(await middleOf(shape)));
  return shape.page().locator("#tooltip:not([hidden]) > div").allTextContents();
}

async function downloadCsv(fold) {
  const [download] = await Promise.all([fold.page().waitForEvent("download"), fold.getByText("Download CSV").click()]);
  return fs.readFileSync(await download.path(), "utf8");
}

/** The text of what is shown, matches the selector, and reaches past the window's sides. */
const cutOff = (page, selector) =>
  page.$$eval(selector, (elements) => {
    const isCut = (box) => box.width > 0 && (box.left < 0 || box.right > document.documentElement.clientWidth + 0.5);
    return elements.filter((element) => element.checkVisibility() && isCut(element.getBoundingClientRect())).map((element) => element.textContent);
  });

module.exports = { chart, cutOff, downloadCsv, gold, mark, middleOf, openFolds, run, settled, tooltipOver };
