// Keeps the page up to date. The types are those of the server's JSON.

import { showCharts } from "./charts.js";
import { fill, prose } from "./dom.js";
import { showLatest } from "./events.js";
import { answerQuestions } from "./explanation.js";
import { showConfusion, showHealth, showSilence } from "./health.js";
import { request } from "./requests.js";
import { showFunctions, showRules, showShards } from "./tables.js";
import { clock, sentence } from "./text.js";
import { showTiles } from "./tiles.js";

/** @import {Events} from "./events.js" */
/** @import {Purging} from "./health.js" */
/** @import {Row, RuleRow} from "./tables.js" */
/**
 * @typedef {{address: string, age_ms: ?number, pending: number, policy: ?string, evicted: ?number}} Shard
 * @typedef {{time_ms: number, age_ms: ?number, hits: number, reads: number, dropped: number}} Moment
 * @typedef {{name: string, role: "starting" | "standby" | "leader", gateway: boolean, binlog: boolean,
 *   started_ms: number, problems: string[], age_ms: ?number, retained: ?string,
 *   commits: {count: number, median_ms: ?number, most_ms: ?number}, purging: ?Purging,
 *   redis: ?{shards: Shard[], backlog: number, dead_letters: number}, history: Moment[]}} Overview
 * @typedef {{failure: ?string, leader: ?Events, counted_since_ms: ?number, rule_count: number, rules: RuleRow[],
 *   functions: ?Row[]}} Activity
 */
/**
 * @template Data
 * @typedef {{last: ?{data: Data, time: number}, failure: string}} Feed `failure` is empty if the last request worked.
 */

const REFRESH_EVERY = 1000;
const OVERVIEW_PATIENCE = 5000;
// The leader is asked for this one, which can take ten seconds when a server hangs.
const ACTIVITY_PATIENCE = 15_000;
const ACTIVITY_IS_CURRENT_FOR = 5000;

/** @type {Feed<Overview>} */
const overview = { last: null, failure: "" };
/** @type {Feed<Activity>} */
const activity = { last: null, failure: "" };
let isConfused = false;

/** @template Data @param {Feed<Data>} feed @param {string} route @param {number} patience */
async function read(feed, route, patience) {
  const reply = await request(route, patience);
  if ("data" in reply) feed.last = { data: /** @type {Data} */ (reply.data), time: Date.now() };
  feed.failure = "data" in reply ? "" : reply.reason;
}

function currentActivity() {
  const { last, failure } = activity;
  return last && !failure && Date.now() - last.time < ACTIVITY_IS_CURRENT_FOR ? last.data : null;
}

/** @param {Overview} known @returns {?Purging} */
function purging(known) {
  const purges = currentActivity()?.leader?.purges.filter(({ state }) => state === "purging") ?? [];
  if (purges.length === 0) return known.purging;
  // The overview's progress is up to a second older than that in the list of purges, and it lacks `freshet purge`.
  return {
    rules: purges.length === 1 ? purges[0].keys : `${purges[0].keys} and more`,
    progress: Math.min(...purges.map(({ progress }) => progress)),
  };
}

function activityFailure() {
  const { last, failure } = activity;
  const current = currentActivity();
  if (current) return current.failure && sentence(current.failure);
  if (last) return `The rules, changes and purges below are from ${clock(last.time)}. ${failure}`;
  return failure && `The rules, changes and purges cannot be shown. ${failure}`;
}

function showState() {
  if (isConfused) return;
  const { last, failure } = overview;
  if (failure) showSilence(failure, last && last.time);
  else if (last) showHealth(last.data.problems, purging(last.data));
  const excuse = !failure && !document.hidden && activityFailure();
  fill("activity-failure", excuse && prose(excuse));
}

function showActivity() {
  if (!overview.last || !activity.last) return;
  showRules(overview.last.data, activity.last.data);
  showFunctions(overview.last.data, activity.last.data);
  showLatest(activity.last.data.leader);
}

async function refreshOverview() {
  const isFirst = overview.last === null;
  await read(overview, "page/overview", OVERVIEW_PATIENCE);
  showState();
  if (!overview.last) return;
  const { data } = overview.last;
  const { name, role, gateway } = data;
  fill("identity", [name !== "freshet" && name, role, gateway && "gateway"].filter(Boolean).join(" · "));
  showTiles(data);
  showCharts(data);
  showShards(data);
  if (isFirst) showActivity();
}

async function refreshActivity() {
  // A tab in the background shows only its title, which is not worth a question to the leader.
  if (document.hidden) return;
  await read(activity, "page/activity", ACTIVITY_PATIENCE);
  // If all of Freshet is silent, the overview is about to say so.
  if (activity.failure) return;
  showState();
  showActivity();
}

/** @param {() => Promise<void>} refresh */
async function repeat(refresh) {
  try {
    while (!isConfused) {
      await refresh();
      await new Promise((resolve) => setTimeout(resolve, REFRESH_EVERY));
    }
  } catch (error) {
    isConfused = true;
    showConfusion();
    console.error(error);
  }
}

answerQuestions();
repeat(refreshOverview);
repeat(refreshActivity);
