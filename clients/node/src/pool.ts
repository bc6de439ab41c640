import { Connection, type Wire } from "./connection";
import { anonymously, bound, current } from "./context";
import type { Session } from "./state";

export type Callback = (error: Error | null | undefined, ...results: unknown[]) => void;

/** What a driver's pool must offer. `Raw` is its connection. */
export interface Driver<Raw extends object> {
  ended(): boolean;
  /** The pool's own way to check a connection out. */
  acquire(callback: Callback): void;
  release(raw: Raw): void;
  /** Makes `raw` report to the Connection that `follow` returns. */
  instrument(raw: Raw, follow: (wire: Wire) => Connection): void;
}

const retryPause = 1000;

/** The watched pools and their connections, by the driver's objects. */
export const watched = new WeakMap<object, Pool | Connection>();

/** Follows the connections of one of the application's pools, and who has each. */
export class Pool<Raw extends object = object> {
  /** The session of the newest connection, once the application's handlers have set it up. */
  fresh: Session | undefined;
  readonly #connections = new Set<Connection>();
  readonly #used = new WeakSet<Connection>();
  #inspection: Promise<void> | undefined;
  #discovery: Promise<void> | undefined;
  #discoverAt = 0;
  #lending = false;

  constructor(private readonly driver: Driver<Raw>) {}

  get ended(): boolean {
    return this.driver.ended();
  }

  connections(): Connection[] {
    for (const connection of this.#connections) if (!connection.wire.alive()) this.#connections.delete(connection);
    return [...this.#connections];
  }

  /** Call it for each new connection, before the application sees it. */
  adopt(raw: Raw): void {
    this.connections();
    this.driver.instrument(raw, (wire) => {
      const connection = new Connection(wire);
      this.#connections.add(connection);
      watched.set(raw, connection);
      return connection;
    });
  }

  /** The application has given `raw` back, but no one can have it yet. */
  releasing(raw: Raw): void {
    const connection = watched.get(raw);
    if (connection instanceof Connection) connection.checkOut({}, false);
  }

  released(raw: Raw): void {
    const connection = watched.get(raw);
    if (connection instanceof Connection) connection.checkIn();
  }

  /** Runs a method of the pool that checks a connection out at once, and keeps it from the application. */
  lend<T>(method: () => T): T {
    this.#lending = true;
    try {
      return method();
    } finally {
      this.#lending = false;
    }
  }

  /** Checks a connection out for the current context, and calls back in that context. */
  acquire(callback: Callback): void {
    const context = current();
    const exposed = !this.#lending;
    const done = context.computation?.begin();
    const deliver = bound(callback);
    this.#lending = false;
    anonymously(() => {
      this.driver.acquire((error, ...results) => {
        const connection = error ? undefined : watched.get(results[0] as Raw);
        if (connection instanceof Connection) {
          connection.checkOut(context, exposed);
          if (!this.#used.has(connection)) this.#inspection = anonymously(() => this.#inspect(connection));
        } else context.computation?.spoil("it could not get a connection");
        done?.();
        deliver(error, ...results);
      });
    });
  }

  /** Tries to learn `fresh`, with a connection of its own if need be. Returns nothing if it is too soon to retry. */
  discover(): Promise<void> | undefined {
    if (this.#inspection) return this.#inspection;
    if (this.#discovery) return performance.now() < this.#discoverAt ? this.#discovery : undefined;
    if (performance.now() < this.#discoverAt) return undefined;
    this.#discoverAt = performance.now() + retryPause;
    return (this.#discovery = this.#connectOnce().finally(() => (this.#discovery = undefined)));
  }

  async #connectOnce(): Promise<void> {
    const raw = await new Promise<Raw | undefined>((resolve) => {
      this.lend(() => {
        this.acquire((error, result) => {
          resolve(error ? undefined : (result as Raw));
        });
      });
    });
    if (!raw) return;
    // Back in the pool, the connection has the pool's handler for its errors.
    this.driver.release(raw);
    await this.#inspection;
  }

  async #inspect(connection: Connection): Promise<void> {
    this.#used.add(connection);
    this.fresh = (await connection.inspect()) ?? this.fresh;
    this.#inspection = undefined;
  }
}
