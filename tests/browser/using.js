// How the page is used: by keyboard, on a phone, on paper, and without script.

const assert = require("node:assert/strict");
const { cutOff, downloadCsv, gold, openFolds, run, settled } = require("./support.js");

const RUNS = "#gold_sweep_latency-every-run";
const hasFocusIn = (page, selector) => page.evaluate((selector) => Boolean(document.activeElement.closest(selector)), selector);
const pagesOf = (pdf) => pdf.toString("latin1").match(/\/Type \/Page\b/g).length;

/** Whether the element itself is at its own top left and bottom right, as far as those are in the window. */
function isUncovered(element) {
  const { left, top, right, bottom } = element.getClientRects()[0];
  const corners = [[left + 4, top + 4], [right - 4, bottom - 4]].filter(([x, y]) => y > 0 && y < innerHeight && x < innerWidth);
  const found = corners.map((corner) => document.elementFromPoint(...corner));
  return found.every((other) => !other.closest("aside") || element.closest("aside"));
}

run({
  async printing(page) {
    await page.click("#theme");
    await page.emulateMedia({ media: "print" });
    // A4 less the margins.
    await page.setViewportSize({ width: 688, height: 1017 });
    await openFolds(page);
    assert.deepEqual(await cutOff(page, "figure, .plot text, .legend li, td, th"), []);
    const swatches = await page.$$eval("#load-tests figure .legend use", (all) => all.map((use) => [use.getBBox().width > 5, getComputedStyle(use).color]));
    assert.deepEqual(swatches.slice(0, 2), [[true, "rgb(0, 114, 178)"], [true, "rgb(213, 94, 0)"]]);
    await page.addStyleTag({ content: "main, footer { display: none }" });
    assert.equal(pagesOf(await page.pdf({ format: "A4" })), 1);
  },

  async keyboard(page) {
    const link = page.locator("nav a", { hasText: "Cold starts" });
    await link.focus();
    await page.keyboard.press("Enter");
    await page.keyboard.press("Tab");
    assert.ok(await hasFocusIn(page, "#cold-starts .mark"));
    const tip = () => page.locator("#tooltip:not([hidden])").innerText();
    assert.match(await tip(), /10\.0 s/);
    await page.keyboard.press("ArrowRight");
    assert.match(await tip(), /11\.0 s/);
    await page.keyboard.press("Tab");
    assert.ok(await hasFocusIn(page, "#cold-starts summary"));
    await page.goBack();
    await page.waitForFunction(() => scrollY === 0 && location.pathname.endsWith("index.html"));
    assert.ok(await link.evaluate((element) => element === document.activeElement));

    await page.locator("#load-tests .mark[tabindex='0']").first().focus();
    await page.keyboard.press("Enter");
    assert.equal(await page.locator("dialog[open] h2").innerText(), "tp2 at rate 20");
    await page.goBack();
    await page.waitForFunction(() => !document.querySelector("dialog[open]") && document.activeElement.matches(".mark"));
  },

  async nothingIsCovered(page) {
    for (const [width, height] of [[1280, 900], [844, 390]]) {
      await page.setViewportSize({ width, height });
      await page.locator("main summary").last().focus();
      for (let stop = 0; stop < 30; stop++) {
        await page.keyboard.press("Shift+Tab");
        assert.ok(await (await page.evaluateHandle(() => document.activeElement)).evaluate(isUncovered));
      }
      await page.click("nav >> text=Findings");
      assert.ok(await page.locator("#findings > h2").evaluate(isUncovered));
      await page.selectOption("select[name=model]", "Wren-1B");
      await page.selectOption("select[name=gpu]", "L4");
      await page.locator("#nothing").evaluate((element) => element.scrollIntoView());
      assert.ok(await page.locator("#nothing:visible").evaluate(isUncovered));
      await page.click("#clear");
    }
  },

  async phone(page) {
    await page.setViewportSize({ width: 390, height: 800 });
    await openFolds(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    assert.deepEqual(await cutOff(page, ".finding p, .view td, .view th, .plot text, .legend li, tbody th"), []);
    assert.ok(await page.$$eval(".plot text", (all) => all.every((text) => text.getBoundingClientRect().height >= 12)));
    // A wide table scrolls, and each row's name stays in view.
    await page.locator(`${RUNS} .table`).evaluate((table) => (table.scrollLeft = table.scrollWidth));
    assert.deepEqual(await cutOff(page, `${RUNS} tbody th`), []);
  },

  async remembering(page) {
    const light = await page.$eval("body", (body) => getComputedStyle(body).color);
    await page.click(`${RUNS} summary`);
    await page.locator(`${RUNS} th button`, { hasText: "TTFT p99" }).dblclick();
    await page.selectOption("select[name=model]", "Sable-7B");
    await page.locator(RUNS).evaluate((fold) => fold.scrollIntoView({ block: "center" }));
    const state = async () => {
      await settled(page);
      return {
        top: Math.round((await page.locator(RUNS).boundingBox()).y),
        tails: await page.locator(`${RUNS} tbody tr:visible`).evaluateAll((rows, at) => rows.map((row) => row.cells[at].textContent), column),
        model: await page.inputValue("select[name=model]"),
      };
    };
    const column = await page.locator(`${RUNS} th[aria-sort]`).evaluate((heading) => heading.cellIndex);
    const before = await state();
    assert.deepEqual(before.tails, ["400 ms", "400 ms", "200 ms", "200 ms", "100 ms", "100 ms", "50.0 ms"]);
    await page.click("#theme");
    assert.deepEqual(await state(), before);
    await page.reload();
    assert.deepEqual(await state(), before);
    assert.notEqual(await page.$eval("body", (body) => getComputedStyle(body).color), light);
    assert.match(page.url(), /#model=Sable-7B$/);
    assert.ok(await page.locator("#cold-starts").isHidden());

    const [names, ...rows] = (await downloadCsv(page.locator(RUNS))).trim().split("\r\n").map((line) => line.split(","));
    const exact = gold("gold_sweep_latency").filter(({ model }) => model === "Sable-7B").map((run) => run.ttft_ms_p99);
    assert.deepEqual(rows.map((row) => Number(row.at(names.indexOf('"ttft_ms_p99"') - names.length))), exact.sort((a, b) => b - a));
  },

  async withoutScript(_, open) {
    const page = await open({ javaScriptEnabled: false });
    assert.equal(await page.locator(".answer .number").first().innerText(), "$0.750");
    assert.ok(await page.locator("#filters").isHidden());
    await page.locator("#load-tests .view tbody a", { hasText: "tp1" }).click();
    assert.equal(await page.locator("dialog:visible h2").innerText(), "tp1 at rate 10");
    await page.locator("dialog:visible .close").click();
    assert.equal(await page.locator("dialog:visible").count(), 0);
  },
});
