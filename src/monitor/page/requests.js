// Asks Freshet, and turns each way in which that can fail into words.

import { sentence } from "./text.js";

/** @typedef {{status: number, reason: string}} Failure The status is 0 if nothing came back. */

/**
 * Never rejects.
 * @param {string} route @param {number} patience In milliseconds.
 * @returns {Promise<{data: unknown} | Failure>}
 */
export async function request(route, patience) {
  const signal = AbortSignal.timeout(patience);
  try {
    const response = await fetch(route, { headers: { "X-Freshet": "page" }, signal });
    if (response.ok) return { data: await response.json() };
    // A proxy in front may send a whole page of HTML.
    const words = response.headers.get("Content-Type")?.startsWith("text/plain") ? (await response.text()).trim() : "";
    return { status: response.status, reason: sentence(words || `The request got status ${response.status}`) };
  } catch {
    const reason = signal.aborted ? `Freshet did not answer within ${patience / 1000} s.` : "Freshet does not answer.";
    return { status: 0, reason };
  }
}
