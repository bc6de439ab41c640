import type { ConnectionOptions } from "node:tls";

/** Why a call of the cached function `name` ran without the cache. */
export interface Uncached {
  readonly name: string;
  readonly reason: string;
}

/** Calls so far, by how they ended. A call that throws is `uncached`. */
export interface Statistics {
  hits: number;
  stored: number;
  uncached: number;
}

export interface FreshetOptions {
  /** The gateway: `redis://[user:password@]host:port[/database]`, or `rediss://` for TLS. */
  url: string;
  /** For a `rediss://` URL, such as `{ ca }`. */
  tls?: ConnectionOptions;
  /** Begins every name, for Redis's ACLs. The default is `memo:`. */
  prefix?: string;
  /** Part of every name. Give the release, so that a deploy never gets the values of older code. */
  version?: string;
  /** Milliseconds to wait for one reply of the gateway. The default is 500. */
  timeout?: number;
  /** Milliseconds to wait for another caller that is computing the same value. The default is 2000. */
  wait?: number;
  /** The largest value to store. The default is 8 MiB. */
  maxBytes?: number;
  /** Called once for each function and reason. The default is a process warning. What it throws is ignored. */
  onUncached?: (event: Uncached) => void;
}

/** Turns a value into plain data, and back. */
export interface Codec<Value, Plain = unknown> {
  encode(value: Value): Plain;
  decode(plain: Plain): Value;
}

export interface CachedOptions<Arguments extends unknown[], Value> {
  /** Accept a value that was right this many milliseconds ago. */
  within?: number;
  /** Accept any value that Freshet has not dropped yet. */
  eventual?: boolean;
  /** Accept a value that reflects this result of `freshet.position()`. Undefined asks for the latest. */
  after?: string | ((...args: Arguments) => string | undefined);
  /** Milliseconds for which a value is kept. The default is the gateway's `[memo] ttl`. */
  ttl?: number;
  /** Plain data that stands for the arguments. It must cover all that the value takes from them. */
  key?: (...args: Arguments) => unknown;
  /** Change it when something that the function uses changes, such as a function that it calls. */
  version?: string;
  /** The watched pool, or the connection from one, on which the function runs its queries. */
  using?: object | ((...args: Arguments) => object);
  /** For values that are not plain data. */
  codec?: Codec<Value>;
  /** Store the value even if the function waited for something that Freshet cannot follow, such as an HTTP call. */
  trustOutside?: boolean;
}

type Check = readonly [accepts: (value: unknown) => boolean, expected: string];

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;
const whole = (least: number, most: number, unit: string): Check => [
  (value) => typeof value === "number" && Number.isInteger(value) && value >= least && value <= most,
  `a whole number of ${unit}, from ${least} to ${most}`,
];
const text: Check = [(value) => typeof value === "string", "a string"];
const flag: Check = [(value) => typeof value === "boolean", "true or false"];
const callable: Check = [(value) => typeof value === "function", "a function"];
export const longestTimer = 2 ** 31 - 1;
const year = 365 * 24 * 3600 * 1000;

const freshetChecks: Record<keyof FreshetOptions, Check> = {
  url: text,
  tls: [isObject, "an object of TLS options"],
  prefix: text,
  version: text,
  timeout: whole(1, longestTimer, "milliseconds"),
  wait: whole(0, longestTimer, "milliseconds"),
  maxBytes: whole(1, 512 * 1024 * 1024, "bytes"),
  onUncached: callable,
};

const cachedChecks: Record<keyof CachedOptions<[], unknown>, Check> = {
  within: whole(0, year, "milliseconds"),
  eventual: flag,
  after: [(value) => typeof value === "string" || typeof value === "function", "a position, or a function"],
  ttl: whole(1, year, "milliseconds"),
  key: callable,
  version: text,
  using: [(value) => isObject(value) || typeof value === "function", "a pool, a connection or a function"],
  codec: [
    (value) => isObject(value) && typeof value.encode === "function" && typeof value.decode === "function",
    "an object with the functions encode and decode",
  ],
  trustOutside: flag,
};

function check(where: string, options: unknown, checks: Record<string, Check>): void {
  if (!isObject(options)) throw new TypeError(`${where}: the options must be an object.`);
  for (const [name, value] of Object.entries(options)) {
    const known = Object.hasOwn(checks, name) ? checks[name] : undefined;
    if (!known) throw new TypeError(`${where}: there is no option "${name}". Use ${Object.keys(checks).join(", ")}.`);
    if (value !== undefined && !known[0](value)) throw new TypeError(`${where}: ${name} must be ${known[1]}.`);
  }
}

export function checkFreshetOptions(options: FreshetOptions): void {
  check("new Freshet()", options, freshetChecks);
  const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
  // The message leaves the URL out, since it may hold a password.
  if (!url || !/^rediss?:$/.test(url.protocol) || !url.hostname || !/^(\/\d*)?$/.test(url.pathname) || url.search) {
    throw new TypeError(
      "new Freshet(): url must be the gateway's, as redis://[user:password@]host:port[/database] or rediss://. " +
        "Percent-encode special characters in the password.",
    );
  }
  if (options.tls && url.protocol !== "rediss:") throw new TypeError("new Freshet(): tls needs a rediss:// URL.");
}

export function checkCachedOptions<A extends unknown[], V>(name: string, options: CachedOptions<A, V>): void {
  check(`cached("${name}")`, options, cachedChecks);
  const levels = [options.within !== undefined, options.eventual, options.after !== undefined];
  if (levels.filter(Boolean).length > 1) {
    throw new TypeError(`cached("${name}"): give only one of within, eventual and after.`);
  }
}
