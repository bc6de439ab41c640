import { element, fill, withAttributes } from "./dom.js";
import { count, duration, percent, ratio, timeOfDay } from "./text.js";

/** @import {Moment, Overview} from "./page.js" */
/** @typedef {{time: number, value: ?number}} Point A point without a value leaves a gap. */
/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {Point[]} points
 * @property {number} leastTop
 * @property {(value: ?number) => string} format
 * @property {string | false} excuse Why this process has nothing to draw.
 */

/** @param {string} tag @param {Record<string, string>} attributes */
function shape(tag, attributes) {
  return withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

/** The least of 1, 2, 5, 10, 20 and so on that is no less than `value`. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10);
}

/** @param {Point[]} points @param {number} end @param {number} span @param {number} top */
function plot(points, end, span, top) {
  /** @type {{x: number, y: number}[][]} */
  const runs = [[]];
  for (const { time, value } of points) {
    if (value === null) runs.push([]);
    else runs.at(-1)?.push({ x: 100 - (100 * (end - time)) / span, y: 100 - (100 * value) / top });
  }
  let line = "";
  let area = "";
  for (const run of runs.filter(({ length }) => length > 0)) {
    const outline = `M${run.map(({ x, y }) => `${x.toFixed(2)} ${y.toFixed(2)}`).join("L")}`;
    line += `${outline}h0`;
    area += `${outline}V100H${run[0].x.toFixed(2)}Z`;
  }
  const svg = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" });
  svg.append(shape("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }));
  if (line) svg.append(shape("path", { class: "area", d: area }), shape("path", { class: "line", d: line }));
  return svg;
}

/** @param {string} id @param {Chart} chart */
function showChart(id, { title, points, leastTop, format, excuse }) {
  const last = points.at(-1);
  const caption = element("figcaption", "", element("strong", "", title));
  if (excuse || !last) return fill(id, caption, element("p", "excuse", excuse || "Nothing is measured yet."));

  const minutes = Math.min(5, Math.max(1, Math.round((last.time - points[0].time) / 60_000)));
  const span = minutes * 60_000;
  const shown = points.filter(({ time }) => time >= last.time - span);
  const top = roundUp(Math.max(leastTop, ...shown.map(({ value }) => value ?? 0)));
  caption.append(format(last.value));
  fill(
    id,
    caption,
    element("div", "axis", format(top)),
    plot(shown, last.time, span, top),
    element("div", "axis", element("span", "", `${minutes} min before`), timeOfDay(last.time)),
  );
}

/** @param {Overview} overview */
export function showCharts({ history, gateway, role }) {
  /** @param {(moment: Moment, before: Moment) => ?number} measure */
  const steps = (measure) =>
    history.slice(1).map((now, index) => ({ time: now.time_ms, value: measure(now, history[index]) }));
  showChart("lag", {
    title: "Lag (watermark age)",
    points: history.map(({ time_ms, age_ms }) => ({ time: time_ms, value: age_ms })),
    leastTop: 500,
    format: duration,
    excuse: false,
  });
  showChart("hit-rate", {
    title: "Hit rate in each second",
    points: steps((now, before) => ratio(now.hits - before.hits, now.reads - before.reads)),
    leastTop: 1,
    format: percent,
    excuse: !gateway && "This process has no gateway.",
  });
  showChart("drop-rate", {
    title: "Keys dropped a second",
    points: steps((now, before) => ratio(1000 * (now.dropped - before.dropped), now.time_ms - before.time_ms)),
    leastTop: 10,
    format: count,
    excuse: role === "standby" && "The leader's page has this chart.",
  });
}
