import { element, fill } from "./dom.js";
import { UNKNOWN, clock, count, counted, duration, percent, ratio, unbroken } from "./text.js";

/** @import {Overview} from "./page.js" */

/** @param {string} name @param {string} value @param {string} remark */
function tile(name, value, remark) {
  return element("div", "", element("dt", "", name), element("dd", "value", value), element("dd", "faint", remark));
}

/** @param {Overview} overview */
function watermarkTile({ age_ms, redis }) {
  const name = "Watermark age";
  if (age_ms === null) return tile(name, UNKNOWN, redis ? "there is no watermark" : "Redis cannot be read");
  const isSweeping = redis?.shards.some(({ pending }) => pending > 0);
  return tile(name, duration(age_ms), isSweeping ? "but for keys yet to be swept" : "how far deletes can lag");
}

/** @param {Overview} overview */
function commitTile({ commits, role, binlog }) {
  const name = "Commit to delete";
  if (commits.count === 0) return tile(name, UNKNOWN, role === "standby" ? "on the leader's page" : "no commit yet");
  /** @param {?number} millis */
  const bound = (millis) => (millis === null ? "> 5 min" : unbroken(`≤ ${duration(millis)}`));
  const caveat = binlog ? ". On MariaDB, up to 1 s too high" : "";
  return tile(name, bound(commits.median_ms), `median; 99% ${bound(commits.most_ms)}${caveat}`);
}

/** @param {Overview} overview */
function hitTile({ gateway, history, started_ms }) {
  const { hits, reads } = history.at(-1) ?? { hits: 0, reads: 0 };
  const period = `of ${counted(reads, "read")} since ${clock(started_ms)}`;
  return tile("Overall hit rate", percent(ratio(hits, reads)), gateway ? period : "no gateway");
}

/** @param {Overview} overview */
export function showTiles(overview) {
  const { redis, binlog, retained } = overview;
  const letters = redis ? `waiting; ${counted(redis.dead_letters, "dead letter")}` : "Redis cannot be read";
  fill(
    "tiles",
    watermarkTile(overview),
    commitTile(overview),
    hitTile(overview),
    !binlog && tile("Retained log", retained ?? UNKNOWN, "kept for the slot"),
    tile("Write-behind", count(redis && redis.backlog), letters),
  );
}
