import { setImmediate } from "node:timers/promises";
import { deserialize, serialize } from "node:v8";
import { Computation, type Lease } from "./computation";
import { type Context, current, inside, onBehalf } from "./context";
import { noteRows } from "./empty";
import type { Gateway, Link } from "./gateway";
import type { CachedOptions, Statistics } from "./options";
import { observingOutside } from "./outside";
import { digest, firstFlaw } from "./plain";
import type { Pool } from "./pool";
import { isNewShape, messageOf, Refusal } from "./refusal";
import { sessionOf } from "./session";

/** What the cached functions of one Freshet share. */
export interface Host {
  readonly gateway: Gateway;
  readonly pools: ReadonlySet<Pool>;
  readonly statistics: Statistics;
  readonly prefix: string;
  readonly version: string;
  readonly timeout: number;
  readonly wait: number;
  readonly maxBytes: number;
  report(name: string, reason: string): void;
}

interface Call<Arguments> {
  readonly receiver: unknown;
  readonly args: Arguments;
  readonly caller: Context;
}

const hosts = new WeakMap<Computation, Host>();

/** The spread alone would miss the methods of a class's instance. */
function partsOf(codec: object): unknown[] {
  const methods = ["encode", "decode"].map((name): unknown => Reflect.get(codec, name));
  return [...methods, codec.constructor, ...Object.values<unknown>({ ...codec })];
}

/** Looks a call up, and otherwise runs the function and stores its value if that is safe. */
export class CachedFunction<Arguments extends unknown[], Value> {
  readonly #stem: string;
  readonly #usesReceiver: boolean;
  /** Why it is never cached, as once it has been seen to work on after its value was stored. */
  #ban: string | undefined;
  /** Whether the last computation was refused. Callers would then only queue for a value that never comes. */
  #futile = false;

  constructor(
    private readonly host: Host,
    private readonly name: string,
    private readonly body: (...args: Arguments) => Value | PromiseLike<Value>,
    private readonly options: CachedOptions<Arguments, Value>,
  ) {
    const source = Function.prototype.toString.call(body);
    const { key, codec, version } = options;
    const helpers = [key, ...(codec ? partsOf(codec) : [])].map(String);
    // Drivers read dates in the process's time zone, and an older V8 cannot read what a newer one serialized.
    const runtime = [Intl.DateTimeFormat().resolvedOptions().timeZone, serialize(null)];
    this.#stem = `${host.prefix}${name}:${digest([source, helpers, host.version, version, runtime]).slice(0, 22)}:`;
    this.#usesReceiver = /\b(this|super)\b/.test(source);
    if (source.endsWith("{ [native code] }") && !host.version && !version) {
      this.#ban = "it is a bound function, whose source cannot be seen, so a deploy would not renew it. Give a version";
    }
  }

  call(receiver: unknown, args: Arguments): Promise<Value> {
    const { scope, computation } = current();
    let parent = computation?.running ? computation : undefined;
    const done = computation?.begin();
    if (parent && hosts.get(parent) !== this.host) {
      parent.spoil("it calls a function that another Freshet object caches");
      parent = undefined;
    }
    return onBehalf(() => this.#serve({ receiver, args, caller: { scope, computation: parent } }).finally(done));
  }

  async #serve(call: Call<Arguments>): Promise<Value> {
    let found: { value: Value } | Lease;
    try {
      found = await this.#find(call);
    } catch (error) {
      this.#decline(messageOf(error));
      // In the caller's context, its queries count for the cached function that called it.
      return this.#run(call, call.caller);
    }
    if ("token" in found) return this.#compute(call, found);
    this.host.statistics.hits++;
    noteRows();
    call.caller.computation?.noteData();
    return found.value;
  }

  /** A builder that the function returns runs its query when it is awaited, so that too happens in `context`. */
  #run({ receiver, args }: Call<Arguments>, context: Context): Promise<Value> {
    return inside(context, async () => await this.body.apply(receiver, args));
  }

  #decline(reason: string | undefined): void {
    this.host.statistics.uncached++;
    if (reason !== undefined && !isNewShape(reason)) this.host.report(this.name, reason);
  }

  /** Throws Refusal. */
  nameOf({ receiver, args }: Omit<Call<Arguments>, "caller">): string {
    const { key } = this.options;
    if (key) return this.#stem + digest(key.apply(receiver, args));
    if (this.#usesReceiver && receiver !== undefined) {
      throw new Refusal("it is called as a method, and may depend on `this`. Give the option key");
    }
    return this.#stem + digest(args);
  }

  async #level({ receiver, args, caller }: Call<Arguments>, link: Link): Promise<(string | number)[]> {
    const { within, eventual, after } = this.options;
    if (eventual) return ["EVENTUAL"];
    if (within !== undefined) return ["WITHIN", within];
    const given = typeof after === "function" ? after.apply(receiver, args) : after;
    const position = given ?? (await caller.scope?.position(this.host.gateway, link));
    return position === undefined ? ["LATEST"] : ["AFTER", position];
  }

  async #find(call: Call<Arguments>): Promise<{ value: Value } | Lease> {
    if (this.#ban) throw new Refusal(this.#ban);
    const { host } = this;
    const { using, codec, trustOutside = false } = this.options;
    const parent = call.caller.computation;
    const name = this.nameOf(call);
    if ([...(parent?.lineage() ?? [])].some(({ lease }) => lease.name === name)) {
      throw new Refusal("it calls itself with the same arguments");
    }
    const link = parent?.lease.link ?? host.gateway.link();
    const target: unknown = typeof using === "function" ? Reflect.apply(using, call.receiver, call.args) : using;
    const session = await sessionOf(host.pools, using && { target }, call.caller, host.timeout);
    if (parent && parent.lease.session.text !== session.text) {
      throw new Refusal("the cached function that calls it has another session");
    }
    const terms = await this.#level(call, link);
    if (parent) terms.push("PARENT", parent.lease.token);
    terms.push("SESSION", session.text);

    const deadline = performance.now() + host.wait;
    for (;;) {
      const reply = await link.memo(name, terms).catch((error: unknown) => {
        // A reason is reported once, so it must be the same for all arguments.
        throw new Refusal(messageOf(error).replaceAll(name, `${host.prefix}${this.name}:...`));
      });
      if (reply.kind === "hit") {
        const plain: unknown = deserialize(reply.value);
        return { value: codec ? codec.decode(plain) : (plain as Value) };
      }
      if (reply.kind === "lease") {
        return { link, token: reply.token, name, session, trustOutside, onStraggler: (why) => (this.#ban = why) };
      }
      const left = deadline - performance.now();
      if (this.#futile) throw new Refusal("another caller is computing it, and the last value could not be stored");
      if (left <= 0) throw new Refusal(`another caller took over ${host.wait} ms to compute it. See the option wait`);
      await host.gateway.waits.wait(name, session.text, reply.ms, left);
    }
  }

  async #compute(call: Call<Arguments>, lease: Lease): Promise<Value> {
    const computation = new Computation(lease, call.caller.computation);
    hosts.set(computation, this.host);
    this.#checkArguments(call, computation);
    let value: Value;
    try {
      value = await observingOutside(() => this.#run(call, { scope: call.caller.scope, computation }));
    } catch (error) {
      computation.threw();
      this.#decline(undefined);
      await lease.link.abandon(lease.token);
      throw error;
    }
    computation.returned();
    this.#checkArguments(call, computation);
    try {
      await this.#store(computation, value);
      this.#futile = false;
    } catch (error) {
      const reason = messageOf(error);
      this.#futile = !isNewShape(reason);
      this.#decline(reason);
      await lease.link.abandon(lease.token);
    }
    return value;
  }

  #checkArguments(call: Call<Arguments>, computation: Computation): void {
    try {
      if (this.nameOf(call) === computation.lease.name) return;
    } catch {
      // They made a name before, so they have changed.
    }
    computation.spoil("its arguments were changed during the call");
  }

  #encode(value: Value): Buffer {
    const { codec } = this.options;
    const plain = codec ? codec.encode(value) : value;
    const flaw = firstFlaw(plain);
    if (flaw) throw new Refusal(`its value holds ${flaw}. Return plain data, or give the option codec`);
    const bytes = serialize(plain);
    if (bytes.length <= this.host.maxBytes) return bytes;
    throw new Refusal(`its value has more than ${this.host.maxBytes} bytes. See the option maxBytes`);
  }

  async #store(computation: Computation, value: Value): Promise<void> {
    const check = (): void => {
      if (computation.refusal !== undefined) throw new Refusal(computation.refusal);
    };
    check();
    const bytes = this.#encode(value);
    // A builder that was started and not awaited takes some turns of the microtask queue to reach its pool.
    await setImmediate();
    check();
    computation.stored();
    const { link, token } = computation.lease;
    if (await link.store(token, bytes, this.options.ttl)) this.host.statistics.stored++;
    else this.#decline(undefined);
  }
}
