// Libraries wait on promises of nothing to start up, to yield or to take turns, and those carry no rows. But a loader
// also gives `undefined` for a row that it did not find, and a value that rests on that must go when the row comes.
import { promiseHooks } from "node:v8";
import { anonymously } from "./context";
import type { Scope } from "./scope";

/** Without scopes, a promise that is still in use after this many milliseconds is taken to outlast requests. */
const requestLength = 1000;

/** Those that settled in a turn of the event loop in which rows had arrived. */
const followingRows = new WeakSet<Promise<unknown>>();
const firstUses = new WeakMap<Promise<unknown>, { scope: WeakRef<Scope> | undefined; at: number }>();
let marking = false;

/** Call it before the application gets the result of a query, or a cached value. */
export function noteRows(): void {
  if (marking) return;
  marking = true;
  const stop = promiseHooks.onSettled((promise) => followingRows.add(promise)) as () => void;
  anonymously(() =>
    setImmediate(() => {
      marking = false;
      stop();
    }),
  );
}

/** Whether a promise that has just given `undefined` to a call in `scope` may say that some row is missing. */
export function mayMeanNoRow(promise: Promise<unknown>, scope: Scope | undefined): boolean {
  if (!followingRows.has(promise)) return false;
  if (!firstUses.has(promise)) firstUses.set(promise, { scope: scope && new WeakRef(scope), at: performance.now() });
  return true;
}

/** Whether it gave `undefined` to an earlier request. It would then give the same to the function without its cache. */
export function hasOutlasted(promise: Promise<unknown>, scope: Scope | undefined): boolean {
  const first = firstUses.get(promise);
  if (!first) return false;
  return scope && first.scope ? first.scope.deref() !== scope : performance.now() - first.at > requestLength;
}
