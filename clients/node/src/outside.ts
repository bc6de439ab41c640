// A function can get rows without running a query: it awaits a promise that another request made, or a DataLoader
// answers it from another request's batch, or it uses a pool that is not watched. In each case it waits for something
// from outside its own async context, which Node's hooks can see. They are on only while a value is being computed.
import { createHook } from "node:async_hooks";
import { promiseHooks } from "node:v8";
import type { Computation } from "./computation";
import { anonymously, current } from "./context";
import { hasOutlasted, mayMeanNoRow } from "./empty";

const reason =
  "it waits for something that Freshet cannot follow, such as a shared promise or DataLoader, an HTTP call or a pool " +
  "that is not watched. Make the promise or loader inside the function, watch the pool, or see the option trustOutside";
const channels = new Set(["TCPWRAP", "PIPECONNECTWRAP", "PROCESSWRAP", "WORKER"]);

const makers = new WeakMap<Promise<unknown>, Computation>();
let observers = 0;
let stopPromiseHooks: () => void;

function suspect(computation: Computation | undefined, why = reason): void {
  if (computation?.running && !computation.lease.trustOutside) computation.spoil(why);
}

function init(promise: Promise<unknown>, awaited: Promise<unknown> | undefined): void {
  const { computation, scope } = current();
  if (!computation?.running) return;
  makers.set(promise, computation);
  if (!awaited || makers.get(awaited)?.isWithin(computation)) return;
  if (hasOutlasted(awaited, scope?.outermost)) return;
  // This reaction is registered before the function's own, so it runs first.
  const judge = (value: unknown): void => {
    if (value !== undefined) suspect(computation);
    else if (mayMeanNoRow(awaited, scope?.outermost)) suspect(computation, "new: it waits for a promise of nothing");
  };
  void anonymously(() => Promise.prototype.then.call(awaited, judge, judge));
}

function settled(promise: Promise<unknown>): void {
  const maker = makers.get(promise);
  if (maker && !current().computation?.isWithin(maker)) suspect(maker);
}

const channelHook = createHook({
  init(_id, type) {
    if (channels.has(type)) suspect(current().computation);
  },
});

/** Spoils every computation that waits for something outside itself, until `work` has settled. */
export async function observingOutside<T>(work: () => Promise<T>): Promise<T> {
  if (observers++ === 0) {
    stopPromiseHooks = promiseHooks.createHook({ init, settled }) as () => void;
    channelHook.enable();
  }
  try {
    return await work();
  } finally {
    if (--observers === 0) {
      stopPromiseHooks();
      channelHook.disable();
    }
  }
}
