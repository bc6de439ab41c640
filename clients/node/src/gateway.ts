import { isIP } from "node:net";
import { unescape } from "node:querystring";
import type { ConnectionOptions } from "node:tls";
import { Redis, type RedisOptions } from "ioredis";
import { anonymously } from "./context";
import { longestTimer } from "./options";
import { messageOf, Refusal, withDeadline } from "./refusal";
import { Waits } from "./waits";

type Argument = string | number | Buffer;

export type Lookup =
  | { readonly kind: "hit"; readonly value: Buffer }
  | { readonly kind: "lease"; readonly token: string }
  | { readonly kind: "wait"; readonly ms: number };

/** A query as the gateway takes it. */
export interface Query {
  readonly sql: string;
  readonly parameters: readonly string[];
}

interface Sending {
  /** Whether the wait for the reply keeps the process alive. */
  readonly awaited?: boolean;
  /** The timeout begins after this many ms, for which the gateway may keep the reply back. */
  readonly heldFor?: number;
  readonly onLate?: (reply: unknown) => void;
}

const longestHold = 250;
const lingering = 10_000;
const firstPause = 100;
const longestPause = 5000;
const unexpected = (): Refusal => new Refusal("the reply is not a Freshet gateway's. Check the URL");
const isErrorReply = (error: unknown): boolean => error instanceof Error && error.name === "ReplyError";

function pairOf(reply: unknown): [kind: string, detail: unknown] {
  if (!Array.isArray(reply)) throw unexpected();
  return [String(reply[0]), reply[1]];
}

/**
 * One connection, which is never made again: a lease is known only to the process that gave it, and the next
 * connection may reach another. Every command settles within the timeout, and fails with a Refusal.
 */
export class Link {
  readonly #redis: Redis;
  #failure: string | undefined;
  #retired = false;

  constructor(
    options: RedisOptions,
    private readonly timeout: number,
    private readonly onFailure: (reason: string) => void,
  ) {
    this.#redis = new Redis(options);
    this.#redis.on("error", (error) => (this.#failure ??= messageOf(error)));
    this.#redis.on("connect", () => this.#redis.stream.unref());
  }

  get closed(): boolean {
    return this.#redis.status === "end";
  }

  close(): void {
    this.#redis.disconnect();
  }

  async ping(): Promise<void> {
    await this.#send("PING", [], { awaited: false });
  }

  async position(): Promise<string> {
    return String(await this.#send("FRESHET.POSITION", []));
  }

  async memo(name: string, options: readonly Argument[]): Promise<Lookup> {
    const reply = await this.#send("FRESHET.MEMO", [name, ...options], {
      onLate: (late) => {
        const [kind, token] = pairOf(late);
        if (kind === "lease") void this.abandon(String(token));
      },
    });
    const [kind, detail] = pairOf(reply);
    if (kind === "hit" && Buffer.isBuffer(detail)) return { kind, value: detail };
    if (kind === "lease") return { kind, token: String(detail) };
    if (kind === "wait") return { kind, ms: Number(String(detail)) };
    throw unexpected();
  }

  /** Settles once the value's lease may have ended, or after a while. Later commands wait behind it. */
  async awaitLease(name: string, session: string): Promise<void> {
    const sending = { awaited: false, heldFor: longestHold };
    await this.#send("FRESHET.AWAIT", [longestHold, "MEMO", name, "SESSION", session], sending);
  }

  /** The reason why the query is not tracked, if it is not. */
  async reads(token: string, query: Query): Promise<string | undefined> {
    const [kind, reason] = pairOf(await this.#send("FRESHET.READS", [token, query.sql, ...query.parameters]));
    return kind === "tracked" ? undefined : String(reason);
  }

  async snapshot(token: string): Promise<void> {
    await this.#send("FRESHET.SNAPSHOT", [token]);
  }

  async store(token: string, value: Buffer, ttl: number | undefined): Promise<boolean> {
    return (await this.#send("FRESHET.STORE", ttl === undefined ? [token, value] : [token, value, ttl])) === 1;
  }

  /** Never fails: a lease that is not given back expires. */
  async abandon(token: string): Promise<void> {
    if (this.#failure === undefined) await this.#send("FRESHET.ABANDON", [token]).catch(() => undefined);
    else this.#redis.call("FRESHET.ABANDON", token).catch(() => undefined);
  }

  /** A slow gateway still grants the leases that were asked for. Unless they are given back, callers wait on them. */
  #retire(): void {
    if (this.#retired) return;
    this.#retired = true;
    // Unsent bytes would keep the process alive.
    if (this.#redis.status !== "ready" || this.#redis.stream.writableLength > 0) this.close();
    else setTimeout(this.close.bind(this), lingering).unref();
  }

  async #send(command: string, args: Argument[], sending: Sending = {}): Promise<unknown> {
    const { awaited = true, heldFor = 0, onLate } = sending;
    let reply: Promise<unknown> | undefined;
    try {
      if (this.#failure !== undefined) throw new Error(this.#failure);
      reply = this.#redis.callBuffer(command, args);
      const patience = Math.min(heldFor + this.timeout, longestTimer);
      return await withDeadline(reply, patience, `no reply within ${this.timeout} ms`, awaited);
    } catch (error) {
      if (isErrorReply(error) && this.#failure === undefined) {
        throw new Refusal(`the gateway refused ${command}: ${messageOf(error)}`);
      }
      this.#failure ??= messageOf(error);
      const reason = `the gateway is unavailable: ${this.#failure}`;
      reply?.then(onLate).catch(() => undefined);
      this.#retire();
      this.onFailure(reason);
      throw new Refusal(reason);
    }
  }
}

/** Keeps a link to the gateway. After a failure no caller waits again until a PING in the background is answered. */
export class Gateway {
  readonly waits = new Waits(() => anonymously(() => new Link(this.#options, this.timeout, () => undefined)));
  readonly #options: RedisOptions;
  #link: Link | undefined;
  #outage: string | undefined;
  #pause = firstPause;
  #retryAt = 0;
  #closed = false;

  constructor(
    address: string,
    tls: ConnectionOptions | undefined,
    private readonly timeout: number,
  ) {
    const url = new URL(address);
    const host = url.hostname.replace(/^\[|\]$/g, "");
    this.#options = {
      host,
      port: Number(url.port || 6379),
      db: Number(url.pathname.slice(1)),
      username: unescape(url.username),
      password: unescape(url.password),
      tls: url.protocol === "rediss:" ? { servername: isIP(host) ? undefined : host, ...tls } : undefined,
      retryStrategy: null,
      connectTimeout: timeout,
      disconnectTimeout: 0,
      enableReadyCheck: false,
      disableClientInfo: true,
    };
  }

  /** Throws a Refusal during an outage. */
  link(): Link {
    if (this.#closed) throw new Refusal("close() has been called");
    if (this.#outage === undefined) return this.#link && !this.#link.closed ? this.#link : this.#connect();
    if (performance.now() >= this.#retryAt) void anonymously(() => this.#retry());
    throw new Refusal(this.#outage);
  }

  close(): void {
    this.#closed = true;
    this.#link?.close();
    this.waits.close();
  }

  #connect(): Link {
    const onFailure = (reason: string): void => {
      if (this.#link === link) this.#fail(reason);
    };
    const link = anonymously(() => new Link(this.#options, this.timeout, onFailure));
    return (this.#link = link);
  }

  #fail(reason: string): void {
    this.#link = undefined;
    this.#outage = reason;
    this.#retryAt = performance.now() + this.#pause;
    this.#pause = Math.min(2 * this.#pause, longestPause);
  }

  async #retry(): Promise<void> {
    this.#retryAt = Infinity;
    const link = this.#connect();
    // An error reply leaves the link in place: the gateway is there, though this user may not PING.
    await link.ping().catch(() => undefined);
    if (this.#link !== link) return;
    this.#outage = undefined;
    this.#pause = firstPause;
  }
}
