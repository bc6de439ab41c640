import { setTimeout } from "node:timers/promises";
import type { Link } from "./gateway";
import { withDeadline } from "./refusal";

const mostLinks = 16;
const restAfterFailure = 1000;

/**
 * Has the gateway say when another caller's lease has ended. Replies come in order, so each value that is waited for
 * takes a connection of its own: on the shared one, it would delay every call, and the lease's holder too.
 */
export class Waits {
  readonly #idle: Link[] = [];
  readonly #watches = new Map<string, { readonly link: Link; readonly ended: Promise<void> }>();
  #restsUntil = 0;

  constructor(private readonly connect: () => Link) {}

  /**
   * Resolves when it is time to ask for the value again: within `left` ms, and after `pause` ms if nothing can wake the
   * caller. Never fails.
   */
  async wait(name: string, session: string, pause: number, left: number): Promise<void> {
    const key = JSON.stringify([name, session]);
    const ended = this.#watches.get(key)?.ended ?? this.#watch(key, name, session);
    if (ended) await withDeadline(ended, left, "").catch(() => undefined);
    else await setTimeout(Math.min(pause, left));
  }

  close(): void {
    this.#restsUntil = Infinity;
    for (const link of this.#idle.splice(0)) link.close();
    for (const { link } of this.#watches.values()) link.close();
  }

  #watch(key: string, name: string, session: string): Promise<void> | undefined {
    if (this.#watches.size >= mostLinks || performance.now() < this.#restsUntil) return undefined;
    let link = this.#idle.pop();
    while (link?.closed) link = this.#idle.pop();
    link ??= this.connect();
    const ended = this.#listen(link, name, session).finally(() => this.#watches.delete(key));
    this.#watches.set(key, { link, ended });
    return ended;
  }

  async #listen(link: Link, name: string, session: string): Promise<void> {
    try {
      await link.awaitLease(name, session);
      this.#idle.push(link);
    } catch {
      // The gateway may only be out of connections, so whether it is down is left to the shared one.
      link.close();
      this.#restsUntil = Math.max(this.#restsUntil, performance.now() + restAfterFailure);
    }
  }
}
