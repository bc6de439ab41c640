// The figures of each rule, cached function and shard.

import { code, element, fill, note, remark, table, withAttributes } from "./dom.js";
import { keyLink } from "./events.js";
import { UNKNOWN, clock, count, counted, duration, percent, ratio } from "./text.js";

/** @import {Activity, Overview} from "./page.js" */
/**
 * @typedef {{table: string, drops: number, why_wide: ?string}} Dependency
 * @typedef {{name: string, hits: number, misses: number, refused: number, loads: number, load_ms: number,
 *   errors: number, last_error: ?string, tables: ?Dependency[]}} Row
 * @typedef {Row & {key: string, dropped: ?number, sweeps: ?number, bypasses: number}} RuleRow
 */

/** @param {string[]} names */
const figures = (...names) => names.map((name) => ({ name, className: "figure" }));

const DROPPED_MOST_BY = { name: "Dropped most by", className: "long culprit" };

export const wideBadge = () => element("span", "badge warn", "wide");

/** @param {Row} row @param {number} reads @param {string} noun */
function hitCell({ hits }, reads, noun) {
  return element("div", "", percent(ratio(hits, reads)), reads > 0 && remark(`of ${counted(reads, noun)}`));
}

/** @param {Row} row @param {string} noun */
function timeCell({ loads, load_ms }, noun) {
  return element("div", "", duration(ratio(load_ms, loads)), loads > 0 && remark(`of ${counted(loads, noun)}`));
}

/** @param {Row} row */
function errorCell({ errors }) {
  return element("span", errors > 0 ? "alarming" : "", count(errors));
}

/** @param {Row} row */
function culpritCell({ tables }) {
  const most = tables?.at(0);
  if (!most) return UNKNOWN;
  if (most.drops === 0) return element("span", "faint", "nothing yet");
  const wide = most.why_wide !== null && wideBadge();
  return element("div", "", code(most.table), wide && " ", wide, remark(counted(most.drops, "time")));
}

/** @param {Row} row */
function notesOf({ last_error, tables }) {
  const notes = (tables ?? []).flatMap(({ table: name, why_wide }) =>
    why_wide === null ? [] : [element("p", "", wideBadge(), " ", code(name), `: ${why_wide}`)],
  );
  if (last_error !== null) notes.push(element("p", "", element("span", "badge bad", "last error"), ` ${last_error}`));
  return notes;
}

/** @param {Row[]} rows @param {string} nouns */
function wideLegend(rows, nouns) {
  return (
    rows.some(({ tables }) => tables?.some(({ why_wide }) => why_wide !== null)) &&
    note(`A change to a wide table drops many ${nouns} at once, since Freshet cannot tell which of them it bears on.`)
  );
}

/** @param {string | false} own What this process counts. @param {Overview} overview @param {Activity} activity */
function periods(own, { started_ms }, { counted_since_ms }) {
  return note(
    own && `${own} through this process since ${clock(started_ms)}. `,
    counted_since_ms !== null && `Drops by the leader since ${clock(counted_since_ms)}.`,
  );
}

/** @param {string} label @param {HTMLElement} content */
function scrolling(label, content) {
  return withAttributes(element("div", "scrolling", content), { role: "group", "aria-label": label });
}

/** @param {Overview} overview @param {Activity} activity */
export function showRules(overview, activity) {
  const { gateway } = overview;
  const { rules, rule_count } = activity;
  if (rules.length === 0) return fill("rules");
  const columns = [
    { name: "Rule", className: "lead" },
    ...(gateway ? figures("Hit rate", "Mean load", "Errors", "Bypasses", "Refused fills") : []),
    ...figures("Keys dropped"),
    DROPPED_MOST_BY,
  ];
  /** @param {RuleRow} rule */
  const reads = (rule) => [
    hitCell(rule, rule.hits + rule.misses + rule.bypasses, "read"),
    timeCell(rule, "load"),
    errorCell(rule),
    count(rule.bypasses),
    count(rule.refused),
  ];
  const rows = rules.map((rule) => ({
    id: rule.name,
    cells: [
      element("div", "", code(rule.name), rule.name !== rule.key && remark(code(rule.key))),
      ...(gateway ? reads(rule) : []),
      element("div", "", count(rule.dropped), rule.sweeps ? remark(`and ${counted(rule.sweeps, "sweep")}`) : null),
      culpritCell(rule),
    ],
    notes: notesOf(rule),
  }));
  fill(
    "rules",
    element("h2", "", "Rules"),
    periods(gateway && "Reads", overview, activity),
    scrolling("Rules", table(columns, rows)),
    rule_count > rules.length && note(`The ${rules.length} busiest of ${count(rule_count)} rules. /metrics has all.`),
    wideLegend(rules, "keys"),
  );
}

/** @param {Overview} overview @param {Activity} activity */
export function showFunctions(overview, activity) {
  const { functions } = activity;
  if (!functions) return fill("functions");
  const heading = element("h2", "", "Cached functions");
  if (functions.length === 0) {
    const since = clock(overview.started_ms);
    return fill("functions", heading, note(`None was called through this process since ${since}.`));
  }
  const columns = [
    { name: "Function", className: "lead" },
    ...figures("Hit rate", "Mean run", "Errors", "Refused stores"),
    DROPPED_MOST_BY,
  ];
  const rows = functions.map((row) => ({
    id: row.name,
    cells: [
      keyLink(row.name),
      hitCell(row, row.hits + row.misses, "call"),
      timeCell(row, "run"),
      errorCell(row),
      count(row.refused),
      culpritCell(row),
    ],
    notes: notesOf(row),
  }));
  fill(
    "functions",
    heading,
    periods("Calls", overview, activity),
    scrolling("Cached functions", table(columns, rows)),
    functions.some(({ errors }) => errors > 0) &&
      note("An error is a run that left no value to store: the function threw, or a query could not be cached."),
    wideLegend(functions, "values"),
  );
}

/** @param {Overview} overview */
export function showShards({ redis }) {
  const heading = element("h2", "", "Redis");
  if (!redis) return fill("shards", heading, note("It cannot be read."));
  const columns = [
    { name: "Shard", className: "lead" },
    ...figures("Watermark age", "Patterns to sweep", "Keys evicted", "Eviction policy"),
  ];
  const rows = redis.shards.map(({ address, age_ms, pending, evicted, policy }) => ({
    id: address,
    cells: [
      code(address),
      age_ms === null ? "no watermark" : duration(age_ms),
      count(pending),
      count(evicted),
      policy ?? UNKNOWN,
    ],
  }));
  fill("shards", heading, table(columns, rows));
}
