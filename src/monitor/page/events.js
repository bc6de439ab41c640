// Changes and purges, as both the latest ones and a key's explanation list them.

import { byId, code, element, fill, isInUse, note, progressBar, prose, remark, table, withAttributes } from "./dom.js";
import { abridged, clock, count, progressText, timeOfDay } from "./text.js";

/**
 * @typedef {{time_ms: number, applied_ms: number, key: string, is_pattern: boolean, via: boolean, cascade: boolean,
 *   rule: string, table: string, kind: "insert" | "update" | "delete" | "truncate" | "change", position: string,
 *   due_ms: number, unnamed: number}} Change
 * @typedef {{time_ms: number, cause: string, reason: string, keys: string, times: number,
 *   state: "purging" | "waiting" | "done" | "stopped", progress: number, done_ms: number}} Purge
 * @typedef {{since_ms: number, changes: Change[], more_changes: boolean, purges: Purge[], more_purges: boolean}} Events
 */

/** MariaDB gives a commit's time in whole seconds. */
const PROMPT_MS = 2000;

/** Leads to the explanation of `key`. @param {string} key */
export function keyLink(key) {
  return withAttributes(element("a", "", code(abridged(key))), { href: `#${new URLSearchParams({ key })}` });
}

/** @param {number} time */
function timeElement(time) {
  const exact = new Date(time).toISOString();
  return withAttributes(element("time", "", clock(time)), { datetime: exact, title: exact });
}

/** @param {Change} change @param {boolean} isOfOneKey */
function droppedCell({ key, is_pattern, cascade, rule, unnamed }, isOfOneKey) {
  /** @param {string} words */
  const described = (words) => element("div", "", code(abridged(key)), remark(words));
  if (unnamed > 0) {
    const doubt = isOfOneKey ? " This key may be one of them." : "";
    return described(`${count(unnamed)} keys, too many to remember by name.${doubt}`);
  }
  if (rule === "") return described("Results of this query, in cached functions");
  if (is_pattern) return described(`${cascade ? "Some" : "All"} keys of this pattern`);
  return isOfOneKey ? code(abridged(key)) : keyLink(key);
}

/** @param {Change} change */
function changeCell({ kind, table: name, via, cascade, time_ms, applied_ms, due_ms }) {
  return element(
    "div",
    "",
    element("strong", "", kind),
    " on ",
    code(name),
    via && ", through a lookup",
    cascade && ", by a cascade",
    applied_ms > time_ms + PROMPT_MS && remark(`Applied at ${clock(applied_ms)}`),
    due_ms > 0 && remark(`Held back by max_staleness, until ${timeOfDay(due_ms)} at the latest`),
  );
}

/** @param {Change[]} changes At least one. @param {boolean} isOfOneKey */
export function changesTable(changes, isOfOneKey) {
  const isLsn = changes[0].position.includes("/");
  return table(
    [
      { name: "Committed", className: "when" },
      { name: "Dropped", className: "lead half" },
      { name: "Change", className: "long" },
      { name: isLsn ? "Log position (LSN)" : "Binlog file:offset", className: "figure place" },
    ],
    changes.map((change) => ({
      id: `${change.position} ${change.key}`,
      cells: [timeElement(change.time_ms), droppedCell(change, isOfOneKey), changeCell(change), code(change.position)],
    })),
  );
}

/** A line breaks between two rules rather than within one. @param {Purge} purge */
function keysCell({ keys }) {
  return element("code", "", ...keys.split(/(?<=, )/).map((key) => element("span", "whole", key)));
}

/** @param {Purge} purge */
function stateCell({ state, progress, done_ms }) {
  if (state === "done") return element("div", "", "Done", remark(`at ${timeOfDay(done_ms)}`));
  if (state === "waiting") return element("span", "badge warn", "Waiting for a shard");
  if (state === "stopped") return element("span", "badge warn", `Stopped at ${progressText(progress)}`);
  return element("div", "", `Purging, ${progressText(progress)}`, progressBar(progress, "Progress of the purge"));
}

/** @param {Purge[]} purges */
export function purgesTable(purges) {
  return table(
    [
      { name: "Began", className: "when" },
      { name: "Keys", className: "lead half" },
      { name: "Reason", className: "long" },
      { name: "State", className: "figure place" },
    ],
    purges.map((purge) => ({
      id: `${purge.time_ms} ${purge.keys}`,
      cells: [
        timeElement(purge.time_ms),
        keysCell(purge),
        element(
          "div",
          "",
          prose(`Because ${purge.reason}`),
          remark(code(purge.cause), purge.times > 1 && `, begun ${count(purge.times)} times`),
        ),
        stateCell(purge),
      ],
    })),
  );
}

/** @param {unknown[]} listed @param {boolean} hasMore */
export function cutNote(listed, hasMore) {
  return hasMore && note(`Only the latest ${listed.length} are listed. There were more.`);
}

/** Under traffic all ten rows are replaced each second, and nobody could tab through them, copy one or click one. */
function isReadingChanges() {
  const list = byId("changes").querySelector("table");
  return list !== null && (isInUse(list) || (matchMedia("(hover: hover)").matches && list.matches(":hover")));
}

/** @param {?Events} events Null if the leader could not be asked. */
export function showLatest(events) {
  const isPaused = isReadingChanges();
  byId("paused").hidden = !isPaused;
  if (!events) {
    const unknown = "Only the leader knows them, and it could not be asked.";
    if (!isPaused) fill("changes", note(unknown));
    return fill("purges", note(unknown));
  }
  const { since_ms, changes, more_changes, purges, more_purges } = events;
  const none = () => note(`None since ${clock(since_ms)}, when the leader took the lead.`);
  if (!isPaused) {
    fill("changes", changes.length > 0 ? changesTable(changes, false) : none(), cutNote(changes, more_changes));
  }
  fill("purges", purges.length > 0 ? purgesTable(purges) : none(), cutNote(purges, more_purges));
}
