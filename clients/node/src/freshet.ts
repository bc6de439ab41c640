import { CachedFunction, type Host } from "./cached";
import { current, inside, onBehalf } from "./context";
import { Gateway } from "./gateway";
import { isMysqlPool, watchMysql } from "./mysql";
import {
  type CachedOptions, checkCachedOptions, checkFreshetOptions, type FreshetOptions, type Statistics, type Uncached,
} from "./options";
import { Pool, watched } from "./pool";
import { isPgPool, watchPg } from "./postgres";
import { Scope } from "./scope";

const mostReports = 1000;
const longestName = 900;

function warn({ name, reason }: Uncached): void {
  process.emitWarning(`${name} ran uncached: ${reason}`, "FreshetWarning");
}

function follow(given: unknown): Pool {
  const outer = Object(given) as { pool?: unknown };
  // mysql2's promise pool wraps its callback pool.
  const raw = "getConnection" in outer && outer.pool ? outer.pool : outer;
  const known = watched.get(raw);
  if (known instanceof Pool) return known;
  if (!isPgPool(raw) && !isMysqlPool(raw)) {
    throw new TypeError("watch() takes a pg.Pool, or a pool from mysql2's createPool(). Give your ORM the result.");
  }
  if ((isPgPool(raw) ? raw.totalCount : raw._allConnections.length) > 0) {
    throw new Error("watch() cannot tell what this pool's connections have done. Call it before the pool's first use.");
  }
  const pool = isPgPool(raw) ? watchPg(raw) : watchMysql(raw);
  watched.set(raw, pool);
  return pool;
}

/** Caches functions through a Freshet gateway. It connects when first needed, and never keeps the process alive. */
export class Freshet {
  readonly #host: Host;
  readonly #pools = new Set<Pool>();
  readonly #names = new Set<string>();
  readonly #namers = new WeakMap<object, (args: unknown[]) => string>();

  constructor(options: FreshetOptions) {
    checkFreshetOptions(options);
    const { prefix = "memo:", version = "", timeout = 500, wait = 2000, maxBytes = 8 << 20 } = options;
    const { onUncached = warn } = options;
    const reported = new Set<string>();
    this.#host = {
      gateway: new Gateway(options.url, options.tls, timeout),
      pools: this.#pools,
      statistics: { hits: 0, stored: 0, uncached: 0 },
      ...{ prefix, version, timeout, wait, maxBytes },
      report(name, reason) {
        const event = `${name}\n${reason}`;
        if (reported.has(event) || reported.size >= mostReports) return;
        reported.add(event);
        try {
          onUncached({ name, reason });
        } catch {
          // A broken logger must not fail the call.
        }
      },
    };
  }

  get statistics(): Statistics {
    return { ...this.#host.statistics };
  }

  /** Lets Freshet see the statements of a pg or mysql2 pool that has not been used yet. Returns the same pool. */
  watch<P extends object>(pool: P): P {
    for (const known of this.#pools) if (known.ended) this.#pools.delete(known);
    this.#pools.add(follow(pool));
    return pool;
  }

  /**
   * Gives a function that returns what `body` would, from the cache while no row that it read has changed.
   * It throws only what `body` throws: a call that cannot be cached safely just runs.
   */
  cached<Arguments extends unknown[], Value>(
    name: string,
    body: (...args: Arguments) => Value | PromiseLike<Value>,
    options: CachedOptions<NoInfer<Arguments>, NoInfer<Value>> = {},
  ): (...args: Arguments) => Promise<Value> {
    if (typeof name !== "string" || name === "" || typeof body !== "function") {
      throw new TypeError('cached() takes a name and a function, as in cached("filmPage", async (id) => ...).');
    }
    if (Buffer.byteLength(this.#host.prefix + name) > longestName) {
      throw new TypeError(`cached(): the prefix and the name may have ${longestName} bytes together.`);
    }
    checkCachedOptions(name, options);
    if (this.#names.has(name)) {
      throw new Error(
        `cached("${name}") was called twice, and two closures would get each other's values. ` +
          "Define the function once, and pass what varies as arguments.",
      );
    }
    this.#names.add(name);
    const cached = new CachedFunction(this.#host, name, body, { ...options });
    const wrapper = function (this: unknown, ...args: Arguments): Promise<Value> {
      return cached.call(this, args);
    };
    this.#namers.set(wrapper, (args) => cached.nameOf({ receiver: undefined, args: args as Arguments }));
    return wrapper;
  }

  /** The name of the value that this call has, for `freshet explain`. It throws if such a call is never cached. */
  nameOf<Arguments extends unknown[]>(cached: (...args: Arguments) => unknown, ...args: Arguments): string {
    const namer = this.#namers.get(cached);
    if (!namer) throw new TypeError("nameOf() takes what this object's cached() has returned, and its arguments.");
    return namer(args);
  }

  /** A token that covers every commit so far, for the option `after`. Rejects if the gateway is unavailable. */
  position(): Promise<string> {
    return onBehalf(async () => await this.#host.gateway.link().position());
  }

  /**
   * Runs one request or job. Its calls share one position until it writes or commits, and its transactions do not
   * keep other scopes from the cache.
   */
  async scope<T>(work: () => T | PromiseLike<T>): Promise<T> {
    const context = current();
    const scope = new Scope(context.scope);
    try {
      return await inside({ ...context, scope }, async () => await work());
    } finally {
      scope.end();
    }
  }

  /** A scope for each request, for Express, Connect or `node:http`. */
  middleware(): (request: unknown, response: Closable, next: () => void) => void {
    return (_request, response, next) => {
      const scope = new Scope(undefined);
      response.once("close", scope.end.bind(scope));
      inside({ scope }, next);
    };
  }

  /** Closes the connections to the gateway. Cached functions then just run. */
  close(): void {
    this.#host.gateway.close();
  }
}

interface Closable {
  once(event: "close", listener: () => void): unknown;
}
