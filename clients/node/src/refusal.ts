/** The reason why a call cannot use the cache. It is reported, and never reaches the application as an error. */
export class Refusal extends Error {}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message || ((error as NodeJS.ErrnoException).code ?? error.name) : String(error);

/** The gateway will track this query shortly, so there is nothing to tell the user. */
export const isNewShape = (reason: string): boolean => reason.startsWith("new:");

/** Settles as `work` does, or refuses after `ms`. Only if `awaited` does it keep the process alive until then. */
export function withDeadline<T>(work: Promise<T>, ms: number, reason: string, awaited = true): Promise<T> {
  return new Promise((resolve, reject) => {
    // After a stall of this process the reply may be there unread, and timers run before sockets are read.
    const timer = setTimeout(() => setImmediate(reject, new Refusal(reason)), ms);
    if (!awaited) timer.unref();
    void work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
    });
  });
}
