// The verdict at the top of the page, with its reasons. A screen reader is told of each once.

import { announce, byId, element, fill, progressBar, prose, withAttributes } from "./dom.js";
import { clock, counted, duration, progressText, sentence } from "./text.js";

/** @typedef {{rules: string, progress: number}} Purging */

/** @type {Set<string>} */
let announced = new Set();

/** A problem is still the same one when an age or a count in it has moved on. @param {string} text */
function gist(text) {
  return text.replace(/(?<=^|[ (])\d[\d.,]* ?(ms|s|min|h|[kMGT]?B)?\b/g, "");
}

/** @param {string} verdict @param {string} tone @param {string[]} news */
function showVerdict(verdict, tone, news) {
  byId("health").className = `badge ${tone}`;
  fill("health", verdict);
  document.title = `${verdict} · Freshet`;
  for (const text of news) if (!announced.has(gist(text))) announce(text);
  announced = new Set(news.map(gist));
}

/** @param {?Purging} purging */
function showPurging(purging) {
  if (!purging) return fill("purging");
  const { rules, progress } = purging;
  fill(
    "purging",
    element("p", "", element("strong", "", `Purging ${rules}.`), " Keys can be stale until it ends."),
    element("div", "meter", progressBar(progress, "Progress of the purge"), progressText(progress)),
  );
}

/** @param {string[]} problems @param {?Purging} purging */
export function showHealth(problems, purging) {
  fill("silence");
  fill(
    "problems",
    ...problems.map((text) => withAttributes(element("li", "", prose(sentence(text))), { "data-id": gist(text) })),
  );
  showPurging(purging);

  const news = problems.map((text) => `Problem: ${sentence(text)}`);
  if (purging) news.push("Purging. Keys can be stale until it ends.");
  if (problems.length > 0) showVerdict(counted(problems.length, "problem") + (purging ? ", purging" : ""), "bad", news);
  else if (purging) showVerdict(`Purging, ${progressText(purging.progress)}`, "warn", news);
  else showVerdict("Healthy", "good", ["Freshet is healthy."]);
}

/** @param {string} reason @param {?number} answeredAt */
export function showSilence(reason, answeredAt) {
  const ago = (/** @type {number} */ time) => duration(1000 * Math.max(1, Math.round((Date.now() - time) / 1000)));
  fill(
    "silence",
    element("strong", "", reason),
    answeredAt !== null && ` It last answered at ${clock(answeredAt)}, ${ago(answeredAt)} ago. All below is from then.`,
    " The page keeps trying.",
  );
  showVerdict("No answer", "bad", ["Freshet does not answer. The figures are out of date."]);
}

/** For a page that has stayed open through an upgrade, and must not go on saying what it said before. */
export function showConfusion() {
  const reason = "This page cannot read Freshet's answer, as after an upgrade. Reload it.";
  fill("silence", element("strong", "", reason), " The figures are out of date.");
  showVerdict("No answer", "bad", [reason]);
}
