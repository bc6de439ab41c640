// What a person can do with the status page, and see on it. Each method is a step, which throws if it fails.
import assert from "node:assert/strict";

// Less than the C++ side's, so that a failure comes with what the page said.
const PATIENCE = 45_000;

/** In `text`, … stands for anything. */
const patternOf = (text) =>
  text
    .split("…")
    .map((part) => part.replace(/[^\w\s]/g, "\\$&"))
    .join(".*");

/** Runs in the page. Lists the text whose contrast is below the 4.5 to 1 that WCAG asks for. */
function faintText() {
  const channels = (color) => color.match(/[\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
  const isFaint = (element) => {
    const styles = [];
    for (let around = element; around; around = around.parentElement) styles.push(getComputedStyle(around));
    const ground = styles.map((style) => channels(style.backgroundColor)).find(([, , , alpha]) => alpha !== 0);
    const [dark, light] = [luminance(ground), luminance(channels(styles[0].color))].sort((one, other) => one - other);
    return (light + 0.05) / (dark + 0.05) < 4.5 || styles.some(({ opacity }) => opacity !== "1");
  };
  return [...document.querySelectorAll("header *, main *")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeName === "#text" && node.data.trim()))
    .filter(isFaint)
    .map((element) => element.textContent);
}

export class Visitor {
  #page;
  #origin = "";
  #complaints = [];

  static async arrive(name, browser) {
    const [page] = await browser.pages();
    await page.setViewport({ width: 1100, height: 800 });
    return new Visitor(name, page);
  }

  constructor(name, page) {
    this.name = name;
    this.#page = page;
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => this.#complaints.push(error.message));
    page.on("dialog", (dialog) => this.#complaints.push(dialog.message()));
    page.on("console", (line) => /Content.Security|Trusted/.test(line.text()) && this.#complaints.push(line.text()));
    page.on("request", (request) => {
      if (!/^(http:\/\/127\.0\.0\.1:|data:)/.test(request.url())) this.#complaints.push(request.url());
    });
  }

  hasNoComplaint() {
    assert.deepEqual(this.#complaints.splice(0), []);
  }

  /** As it is rendered, with one space for any run of them. */
  #text(selector) {
    return this.#page.$eval(selector, (found) => found.innerText.replace(/\s+/g, " "));
  }

  async open(port) {
    this.#origin = `http://127.0.0.1:${port}/`;
    await this.#page.goto(this.#origin);
  }

  async shows(selector, text) {
    const matches = (where, pattern) =>
      new RegExp(pattern).test(document.querySelector(where)?.innerText.replace(/\s+/g, " ") ?? "");
    await this.#page
      .waitForFunction(matches, { polling: 50 }, selector, patternOf(text))
      .catch(async () => assert.fail(`${selector} does not show: ${text}\n${await this.#text("body")}`));
  }

  async lacks(selector, text) {
    assert.doesNotMatch(await this.#text(selector), new RegExp(patternOf(text)));
  }

  async has(selector, count) {
    await this.#page
      .waitForFunction((where, many) => document.querySelectorAll(where).length === many, {}, selector, count)
      .catch(async () => assert.fail(`There are not ${count} of ${selector}:\n${await this.#text("body")}`));
  }

  /** Pastes `key`, and does not wait for the answer. */
  async ask(key) {
    await this.#page.$eval(
      "#key",
      (input, text) => {
        input.focus();
        input.select();
        document.execCommand("insertText", false, text);
      },
      key,
    );
    await this.press("Enter");
  }

  async press(key) {
    await this.#page.keyboard.press(key);
  }

  async focus(selector) {
    await this.#page.focus(selector);
  }

  async hasFocusOn(text) {
    assert.equal(await this.#page.evaluate(() => document.activeElement.textContent), text);
  }

  async select(selector) {
    await this.#page.$eval(selector, (found) => {
      document.activeElement.blur();
      document.getSelection().selectAllChildren(found);
    });
  }

  async hasSelected(text) {
    assert.equal(await this.#page.evaluate(() => String(document.getSelection())), text);
  }

  /** Waits until the page has shown an overview and an activity that it asked for after this call. */
  async refreshes() {
    // The page asks again only once it has shown the last answer.
    const twice = async (route) => {
      const isOfRoute = (request) => request.url() === this.#origin + route;
      await this.#page.waitForRequest(isOfRoute);
      await this.#page.waitForRequest(isOfRoute);
    };
    await Promise.all([twice("page/overview"), twice("page/activity")]);
  }

  /** As if another release of Freshet answered from now on. */
  async getsOtherJson() {
    await this.#page.evaluate("Response.prototype.json = async () => ({})");
  }

  /** How often a screen reader was told `text`. */
  async announced(text, times) {
    const all = await this.#page.$$eval("[aria-live] > *", (found) => found.map((line) => line.textContent));
    assert.equal(all.filter((line) => new RegExp(patternOf(text)).test(line)).length, times, all.join("\n"));
  }

  /** In this browser's scheme of colours, and on a phone. */
  async isReadable() {
    const ground = await this.#page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
    const isDark = Number(ground.match(/\d+/)) < 128;
    assert.equal(isDark, this.name === "firefox", ground);
    assert.deepEqual(await this.#page.evaluate(faintText), []);
    const desk = this.#page.viewport();
    await this.#page.setViewport({ width: 360, height: 740 });
    const fits = await this.#page.$eval("html", (html) => html.scrollWidth <= html.clientWidth);
    await this.#page.setViewport(desk);
    assert.ok(fits, "It is wider than a phone.");
  }
}
