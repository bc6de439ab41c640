// Explains the key that the address names, so that an explanation can be linked to.

import { announce, byId, code, element, note, prose, table } from "./dom.js";
import { changesTable, cutNote, purgesTable } from "./events.js";
import { request } from "./requests.js";
import { wideBadge } from "./tables.js";
import { UNKNOWN, abridged, clock, sentence } from "./text.js";

/** @import {Content} from "./dom.js" */
/** @import {Events} from "./events.js" */
/**
 * @typedef {{table: string, columns: ?string[], drops: ?string, why_wide: ?string}} Source
 * @typedef {Events & {is_cut: boolean}} History
 * @typedef {{key: string, time_ms: number, verdict: keyof typeof VERDICTS, summary: string,
 *   facts: {name: string, text: string}[], tables: Source[], history_failure: ?string, history: ?History}} Explanation
 */

const VERDICTS = {
  right: { label: "Right", tone: "good" },
  absent: { label: "Not cached", tone: "" },
  stale: { label: "Stale", tone: "bad" },
  no_rule: { label: "No rule", tone: "warn" },
  function: { label: "Function", tone: "" },
  unknown: { label: "Not known", tone: "warn" },
};

const PATIENCE = 20_000;
// The server takes 64 KB for all of a request's head. It may close the connection on more, before the browser has read
// why.
const LONGEST_QUERY = 56_000;
const TOO_LONG = "This key is too long for the page to ask about. Run `freshet explain KEY` instead.";

const input = /** @type {HTMLInputElement} */ (byId("key"));
let questions = 0;

/**
 * Every answer is headed by its own key, whose quotes show a space at either end.
 * @param {string} key @param {{label: string, tone: string}} verdict @param {Content[]} rest
 */
function show(key, { label, tone }, ...rest) {
  const heading = element("h3", "", element("span", `badge ${tone}`, label), " ", code(`"${abridged(key)}"`));
  byId("answer").replaceChildren(element("div", "", heading, ...rest));
}

/** @param {string} key @param {string} label @param {string} reason */
function showFailure(key, label, reason) {
  show(key, { label, tone: "bad" }, element("p", "summary", prose(reason)));
  announce(reason);
}

/** @param {Source} source */
function columnsCell({ columns }) {
  if (columns === null) return "any";
  return columns.length > 0 ? code(columns.join(", ")) : "none: only inserts and deletes";
}

/** @param {Source[]} sources */
function sourcesPart(sources) {
  if (sources.length === 0) return [];
  const hasKeys = sources.some(({ drops }) => drops !== null);
  const columns = [
    { name: "Table", className: "lead" },
    { name: "Columns that count", className: "long" },
    ...(hasKeys ? [{ name: "A change drops", className: "long" }] : []),
  ];
  const rows = sources.map((source) => ({
    id: source.table,
    cells: [code(source.table), columnsCell(source), ...(hasKeys ? [code(source.drops ?? UNKNOWN)] : [])],
    notes: source.why_wide === null ? [] : [element("p", "", wideBadge(), ` ${source.why_wide}`)],
  }));
  return [element("h4", "", "Tables behind it"), table(columns, rows)];
}

/** @param {?History} history @param {?string} failure Why changes can be missing from it. */
function changesPart(history, failure) {
  const changes = history?.changes ?? [];
  const isSure = changes.every(({ cascade, unnamed }) => !cascade && unnamed === 0);
  const listed = [
    element("h4", "", isSure ? "Changes that dropped it" : "Changes that dropped it, or may have"),
    changes.length > 0 && changesTable(changes, true),
    cutNote(changes, history?.more_changes ?? false),
  ];
  if (failure) return [...listed, element("p", "caveat", prose(sentence(failure)))];
  if (!history) return [];
  if (history.more_changes) return listed;
  const since = clock(history.since_ms);
  const before = history.is_cut
    ? "Earlier changes are forgotten, and one of them may have dropped it."
    : "The present leader did not follow it before then, so nothing earlier is known.";
  if (changes.length > 0) return [...listed, note(`No other change has dropped it since ${since}. ${before}`)];
  return [...listed, element("p", "", `No row has changed it since ${since}. ${before}`)];
}

/** @param {?History} history */
function purgesPart(history) {
  if (!history?.purges.length) return [];
  return [
    element("h4", "", "Purges that covered it"),
    purgesTable(history.purges),
    cutNote(history.purges, history.more_purges),
    note("A purge dropped it only if it was cached then."),
  ];
}

/** @param {Explanation} explanation */
function showExplanation({ key, time_ms, verdict, summary, facts, tables, history, history_failure }) {
  const terms = facts.flatMap(({ name, text }) => [element("dt", "", name), element("dd", "", prose(text))]);
  show(
    key,
    VERDICTS[verdict],
    element("p", "summary", prose(summary)),
    element("dl", "facts", ...terms, element("dt", "", "Answered"), element("dd", "", clock(time_ms))),
    ...sourcesPart(tables),
    ...changesPart(history, history_failure),
    ...purgesPart(history),
  );
  announce(`"${abridged(key)}": ${summary}`);
}

/** @param {string} key */
async function explain(key) {
  const question = ++questions;
  if (key === "") return byId("answer").replaceChildren();
  const query = String(new URLSearchParams({ key }));
  if (query.length > LONGEST_QUERY) return showFailure(key, "Too long", TOO_LONG);

  show(key, { label: "Asking…", tone: "" });
  const reply = await request(`page/why?${query}`, PATIENCE);
  if (question !== questions) return;
  if ("data" in reply) showExplanation(/** @type {Explanation} */ (reply.data));
  else if (reply.status === 414 || reply.status === 431) showFailure(key, "Too long", TOO_LONG);
  else showFailure(key, "No answer", `This key could not be explained. ${reply.reason}`);
}

/** @param {string} hash */
const keyIn = (hash) => new URLSearchParams(hash.slice(1)).get("key") ?? "";

/** Asks even if the address names this key already, since its answer may have changed. @param {string} key */
function goTo(key) {
  const query = String(new URLSearchParams({ key }));
  const address = key === "" || query.length > LONGEST_QUERY ? location.pathname : `#${query}`;
  if (key !== keyIn(location.hash)) history.pushState(null, "", address);
  explain(key);
}

function followAddress() {
  const key = keyIn(location.hash);
  input.value = key;
  explain(key);
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  input.value = keyIn(link.hash);
  goTo(keyIn(link.hash));
  // The button, as the focus in the field would open a phone's keyboard over the answer.
  byId("ask").querySelector("button")?.focus({ preventScroll: true });
  input.closest("section")?.scrollIntoView();
}

export function answerQuestions() {
  byId("ask").addEventListener("submit", (event) => {
    event.preventDefault();
    goTo(input.value);
  });
  input.addEventListener("input", () => input.value === "" && goTo(""));
  addEventListener("click", followLink);
  addEventListener("hashchange", followAddress);
  followAddress();
}
