// Figures, times and names as the page writes them. Times and durations are in milliseconds.

export const UNKNOWN = "–";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });
const TIME = new Intl.DateTimeFormat("en", { timeStyle: "long", hourCycle: "h23" });

/** @param {?number} number */
export function count(number) {
  return number === null ? UNKNOWN : (number < 1e6 ? WHOLE : COMPACT).format(number);
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {?number} millis */
export function duration(millis) {
  if (millis === null) return UNKNOWN;
  if (millis < 10) return `${Number(millis.toPrecision(2))} ms`;
  if (millis < 1000) return `${Math.round(millis)} ms`;
  if (millis < 120_000) return `${Number((millis / 1000).toFixed(1))} s`;
  return millis < 7_200_000 ? `${Math.round(millis / 60_000)} min` : `${Math.round(millis / 3_600_000)} h`;
}

/** Rounds down, so that 100% means all. @param {?number} share */
export function percent(share) {
  return share === null ? UNKNOWN : `${Math.floor(share * 1000) / 10}%`;
}

/** @param {number} share */
export function progressText(share) {
  // In binary, 0.29 is a little less than that.
  return `${Math.floor(share * 100 + 1e-9)}%`;
}

/** @param {number} part @param {number} whole */
export function ratio(part, whole) {
  return whole > 0 ? part / whole : null;
}

/** @param {string} text */
export const unbroken = (text) => text.replaceAll(" ", "\u00a0");

/** In the browser's zone, which it names. @param {number} time */
export function timeOfDay(time) {
  return unbroken(TIME.format(time));
}

/** @param {number} time */
export function clock(time) {
  return `${unbroken(DAY.format(time))} ${timeOfDay(time)}`;
}

/** Says so if it leaves the end out. @param {string} text */
export function abridged(text) {
  const characters = [...text];
  if (characters.length <= 300) return text;
  return `${characters.slice(0, 200).join("")}… (${count(characters.length)} characters in all)`;
}

/** A name at its start, such as public.item, keeps its case. @param {string} text */
export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z']*[ ,])/, (first) => first.toUpperCase()) + (/[.?!]$/.test(text) ? "" : ".");
}
