import { AsyncLocalStorage } from "node:async_hooks";
import type { Computation } from "./computation";
import type { Scope } from "./scope";

/** On whose behalf code is running. */
export interface Context {
  readonly scope?: Scope;
  readonly computation?: Computation;
}

const storage = new AsyncLocalStorage<Context>();
const nobody: Context = {};

export const current = (): Context => storage.getStore() ?? nobody;

export const inside = <T>(context: Context, work: () => T): T => storage.run(context, work);

/** Sockets keep the context that made them, so whatever outlives a request is made in this one. */
export const anonymously = <T>(work: () => T): T => storage.run(nobody, work);

/** A driver calls back in the context of its socket, or of the request that released a connection. */
export function bound<A extends unknown[]>(callback: (...args: A) => unknown): (this: unknown, ...args: A) => void {
  const context = current();
  return function (...args) {
    inside(context, () => callback.apply(this, args));
  };
}

/** Runs the client's own work, so that a cached function that awaits it sees only a promise of its own. */
export function onBehalf<T>(work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const [succeed, fail] = [bound(resolve), bound(reject)];
    void anonymously(() => work().then(succeed, fail));
  });
}
