import type { Computation } from "./computation";
import { type Effect, Isolation, isolationIn } from "./effects";
import type { Dialect, Syntax } from "./lexer";

/** The server, database, role, schema path and settings of a connection. */
export interface Session {
  /** As the gateway takes it. */
  readonly text: string;
  /** All but the server, so a primary and its replicas have the same. */
  readonly identity: string;
}

export interface Transaction {
  open: boolean;
  isolation: Isolation;
  /** The computation that began it, while no one else has used it. */
  author: Computation | undefined;
  queried: boolean;
  written: boolean;
  altered: boolean;
}

/** What MySQL says after a statement that returns no rows. */
export interface Status {
  readonly inTransaction: boolean;
  readonly autocommit: boolean;
}

/** The row of a driver's query about the session. */
export type SessionRow = readonly [text: string, isolation: string, autocommit: string];

const stricter = (one: Isolation, other: Isolation): Isolation => (one > other ? one : other);

/** The state that a connection has after the statements sent so far. In doubt it takes the one that caches less. */
export class State {
  /** Undefined after a statement that may have changed it. */
  session: Session | undefined;
  transaction: Transaction | undefined;
  syntax: Syntax;
  #defaultIsolation = Isolation.Snapshot;
  #nextIsolation: Isolation | undefined;
  #autocommit = true;
  #temporaryTables = false;

  constructor(private readonly dialect: Dialect) {
    this.syntax = { dialect, backslashes: dialect === "mysql" };
  }

  learn([text, isolation, autocommit]: SessionRow): void {
    const fields = JSON.parse(text) as Record<string, unknown>;
    const syntax = String(fields.syntax);
    const backslashes = this.dialect === "mysql" ? !syntax.includes("NO_BACKSLASH_ESCAPES") : syntax === "off";
    this.session = { text, identity: JSON.stringify({ ...fields, server: undefined }) };
    this.syntax = { dialect: this.dialect, backslashes };
    this.#defaultIsolation = isolationIn(isolation) ?? Isolation.Uncommitted;
    this.#autocommit = autocommit === "1";
  }

  /** Why a query here may see something other than what is committed when `reader` announces it. */
  obstacle(reader?: Computation): string | undefined {
    const { transaction } = this;
    const isolation = transaction?.isolation ?? this.#isolationOutside();
    if (this.#temporaryTables) return "a connection has a temporary table";
    if (transaction?.written) return "a transaction has written, locked or failed";
    // PostgreSQL takes this level for READ COMMITTED.
    if (isolation === Isolation.Uncommitted && this.dialect === "mysql") return "a connection reads uncommitted rows";
    const own = reader !== undefined && transaction?.author === reader;
    return this.sharesSnapshot && !own ? "a transaction has a snapshot from before the call" : undefined;
  }

  get sharesSnapshot(): boolean {
    return this.transaction !== undefined && this.transaction.isolation !== Isolation.Committed;
  }

  /** Without autocommit, a query begins a transaction. */
  beginImplicitly(author: Computation | undefined): void {
    if (!this.#autocommit && !this.transaction) this.#begin(undefined, author);
  }

  /** Returns whether the statement may commit a write. */
  apply(effect: Effect, author: Computation | undefined): boolean {
    const before = this.transaction;
    if (before && !author?.isWithin(before.author)) before.author = undefined;
    switch (effect.kind) {
      case "read":
        this.#use(author, effect.calls, effect.calls);
        return effect.calls;
      case "write":
        this.#use(author, true, effect.alters);
        this.#temporaryTables ||= effect.temporary === true && this.dialect === "mysql";
        return true;
      case "begin":
        // Inside a transaction, MySQL commits it and PostgreSQL goes on with it.
        if (before && this.dialect === "postgres") before.written = true;
        else this.#begin(effect.isolation, author).queried = effect.snapshot;
        return before !== undefined;
      case "end":
        this.#end();
        if (effect.chain) this.#begin(before?.isolation, author);
        return true;
      case "isolate":
        if (before) before.isolation = effect.isolation ?? before.isolation;
        else if (this.dialect === "mysql") this.#nextIsolation = effect.isolation ?? this.#nextIsolation;
        return false;
      case "set":
        this.#set(effect.isolation);
        if (effect.autocommit) this.#autocommit = false;
        return effect.autocommit === true;
      case "savepoint":
        if (before?.altered) this.session = undefined;
        return false;
      case "reset":
        this.#end();
        this.#set(Isolation.Snapshot);
        this.#temporaryTables = false;
        return false;
      case "show":
        return false;
    }
  }

  /** After a failure it is not known which of the statements ran, nor what became of `before`, their transaction. */
  failed(effects: readonly Effect[], before: Transaction | undefined): void {
    const began = effects.some((effect) => effect.kind === "begin");
    if (effects.length > 1 && (began || before) && !this.transaction) this.#begin(undefined, undefined);
    if (this.transaction) this.transaction.written = true;
  }

  /** Takes the server's word, which also covers procedures and implicit commits. `last`: nothing was sent since. */
  correct(status: Status, last: boolean): void {
    if (status.inTransaction && !this.transaction) this.#begin(undefined, undefined).written = true;
    if (!last) return;
    this.#autocommit = status.autocommit;
    if (!status.inTransaction) this.#end();
  }

  #isolationOutside(): Isolation {
    return stricter(this.#defaultIsolation, this.#nextIsolation ?? Isolation.Committed);
  }

  #use(author: Computation | undefined, writes: boolean, alters: boolean): void {
    this.beginImplicitly(author);
    if (alters) this.#set(undefined);
    if (this.transaction) {
      this.transaction.queried = true;
      this.transaction.written ||= writes;
    } else if (this.#nextIsolation !== undefined) {
      // The statement may or may not have used up a SET TRANSACTION.
      this.#nextIsolation = this.#isolationOutside();
    }
  }

  #set(isolation: Isolation | undefined): void {
    this.session = undefined;
    if (this.transaction) this.transaction.altered = true;
    if (isolation === undefined) return;
    this.#defaultIsolation = isolation;
    if (this.transaction) this.transaction.isolation = stricter(this.transaction.isolation, isolation);
  }

  #begin(given: Isolation | undefined, author: Computation | undefined): Transaction {
    this.#end();
    const isolation = given ?? this.#nextIsolation ?? this.#defaultIsolation;
    this.#nextIsolation = undefined;
    this.transaction = { open: true, isolation, author, queried: false, written: false, altered: false };
    author?.transactions.push(this.transaction);
    return this.transaction;
  }

  #end(): void {
    if (!this.transaction) return;
    if (this.transaction.altered) this.session = undefined;
    this.transaction.open = false;
    this.transaction = undefined;
  }
}
