import type { Computation } from "./computation";
import { type Context, current } from "./context";
import type { Effect } from "./effects";
import { noteRows } from "./empty";
import type { Query } from "./gateway";
import { Lane } from "./lane";
import type { Dialect } from "./lexer";
import { noteCommit } from "./scope";
import { type Session, type SessionRow, State, type Status, type Transaction } from "./state";

/** What a driver's connection must offer. */
export interface Wire {
  readonly dialect: Dialect;
  alive(): boolean;
  /** Sends the query about the session at once, unseen by the Connection. */
  readSession(): Promise<SessionRow>;
}

/** One call of the driver by the application. */
export interface Request {
  readonly effects: readonly Effect[];
  /** Missing if the rows do not come all at once. */
  readonly query: (() => Query) | undefined;
}

export interface Ticket {
  /** Calls `transmit`, which must not throw, when the request's turn has come and the gateway knows of it. */
  send(transmit: () => void): void;
  /** Call it before the application hears of the result. Only the first call counts. */
  finish(failed: boolean, status?: Status): void;
}

const everyone: Context = {};
const otherSession =
  "a query ran on another server or database, or with another role, schema path or settings, than the call began with";

/** Why a cached function may not do this: a hit would leave it undone. */
function sideEffect(effect: Effect, transaction: Transaction | undefined, author: Computation): string | undefined {
  const own = transaction?.author === author;
  const steers = "it steers a transaction that it did not begin";
  switch (effect.kind) {
    case "read":
      return undefined;
    case "write":
      return "it writes, locks rows, or runs a statement that is not a query";
    case "show":
      return "it runs SHOW, whose result Freshet cannot follow";
    case "begin":
      return transaction ? steers : undefined;
    case "isolate":
      return transaction && !own ? steers : undefined;
    case "end":
    case "savepoint":
      return own ? undefined : steers;
    case "set":
    case "reset":
      return own && effect.kind === "set" && effect.local ? undefined : "it changes its connection's session";
  }
}

/** Follows one physical connection, and announces the queries of cached functions before they are sent. */
export class Connection {
  readonly state: State;
  /** True until its session has first been read, which precedes every statement but those that set it up. */
  untouched = true;
  /** Who has it checked out, or has used it since. Undefined while it is in the pool. */
  #users: Set<Context> | undefined = new Set();
  /** Whether the application has it in hand, which it has not during `pool.query`. */
  #exposed = false;
  #unfinished = 0;
  #unfinishedChanges = 0;
  #reading: Promise<Session | undefined> | undefined;
  readonly #lane = new Lane();

  constructor(readonly wire: Wire) {
    this.state = new State(wire.dialect);
  }

  get idle(): boolean {
    return this.#users === undefined;
  }

  /** Whether the session can be read now, without a wait and without changing what the holder's next statement does. */
  get inspectable(): boolean {
    if (this.#reading) return true;
    if (this.#unfinished > 0) return false;
    // A query changes MySQL's ROW_COUNT(), and on PostgreSQL a first one forbids SET TRANSACTION.
    return this.idle || (this.wire.dialect === "postgres" && (this.state.transaction?.queried ?? true));
  }

  checkOut(context: Context, exposed: boolean): void {
    this.#users = new Set([context]);
    this.#exposed = exposed;
  }

  checkIn(): void {
    this.#users = undefined;
  }

  /** Whether a function that is called in `caller` could get at this connection, as by a closure. */
  reachableFrom(caller: Context): boolean {
    if (!this.#users) return true;
    if (!this.#exposed) return false;
    return [...this.#users].some(({ scope, computation }) => {
      if (computation?.running) return caller.computation?.isWithin(computation) ?? false;
      return !scope || !caller.scope || scope.outermost === caller.scope.outermost;
    });
  }

  /** Why a call that may use this connection can neither read nor store. */
  obstacle(): string | undefined {
    return this.state.obstacle() ?? (this.#unfinishedChanges > 0 ? "a write is under way" : undefined);
  }

  /** Reads the session after the statements so far, and before any later one. Never fails. */
  inspect(): Promise<Session | undefined> {
    return (this.#reading ??= new Promise((resolve) => {
      this.#lane.add(async () => {
        await this.#readSession();
        this.#reading = undefined;
        this.untouched = false;
        resolve(this.state.session);
      });
    }));
  }

  /** For a command that has no effect, but must keep its place. */
  pass(transmit: () => void): void {
    this.#lane.add(() => {
      transmit();
      return undefined;
    });
  }

  /** Call it in the application's context. */
  accept(request: Request): Ticket {
    const context = current();
    const changes = request.effects.some((effect) => effect.kind !== "read" || effect.calls) ? 1 : 0;
    const done = context.computation?.begin();
    let before: Transaction | undefined;
    let commits = false;
    let finished = false;
    this.#note(context);
    this.#unfinished++;
    this.#unfinishedChanges += changes;

    const send = (transmit: () => void): void => {
      this.#lane.add(() => {
        const author = context.computation?.running ? context.computation : undefined;
        const proceed = (effects: readonly Effect[]): void => {
          before = this.state.transaction;
          for (const effect of effects) {
            const reason = author && sideEffect(effect, this.state.transaction, author);
            if (reason) author.spoil(reason);
            commits = this.state.apply(effect, author) || commits;
          }
          transmit();
        };
        if (author) return this.#announce(request, author).then(proceed);
        proceed(request.effects);
        return undefined;
      });
    };
    const finish = (failed: boolean, status?: Status): void => {
      if (finished) return;
      finished = true;
      noteRows();
      this.#unfinished--;
      this.#unfinishedChanges -= changes;
      if (failed) this.state.failed(request.effects, before);
      if (failed) context.computation?.spoil("one of its queries failed");
      if (status) this.state.correct(status, this.#unfinished === 0);
      if (commits) for (const { scope } of [context, ...(this.#users ?? [])]) noteCommit(scope);
      done?.();
    };
    return { send, finish };
  }

  #note(context: Context): void {
    if (!this.#users || this.#users.has(context)) return;
    // A connection that is never given back, and that everyone uses, must not collect them all.
    this.#users.add(this.#users.size < 16 ? context : everyone);
  }

  async #readSession(): Promise<void> {
    try {
      if (!this.state.session) this.state.learn(await this.wire.readSession());
    } catch {
      // The session stays unknown, so nothing is cached, and the application's next statement meets the cause.
    }
  }

  /** Tells the gateway what it must know before the request is sent. Returns its effects, as now known. */
  async #announce({ effects, query }: Request, author: Computation): Promise<readonly Effect[]> {
    if (effects.some((effect) => effect.kind === "begin" && effect.snapshot)) await author.snapshot();
    if (!effects.some((effect) => effect.kind === "read")) return effects;
    if (!query || effects.length > 1) {
      author.spoil(query ? "it sends several statements in one query" : "it reads through a stream or a cursor");
      return effects;
    }
    const { state } = this;
    const fits = (): boolean => state.session?.text === author.lease.session.text;
    if (!state.transaction) await this.#readSession();
    state.beginImplicitly(author);
    const obstacle = state.obstacle(author) ?? (state.session && !fits() ? otherSession : undefined);
    if (obstacle) author.spoil(obstacle);
    if (obstacle === otherSession) return effects;

    const tracked = await author.reads(query);
    if (state.sharesSnapshot && !state.transaction?.queried) await author.snapshot();
    // Inside a transaction this may begin the snapshot, so it comes last.
    if (!author.refusal) await this.#readSession();
    if (!fits()) author.spoil(otherSession);
    // The gateway tracks no query that calls a function that writes.
    return tracked ? [{ kind: "read", calls: false }] : effects;
  }
}
