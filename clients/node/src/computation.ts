import type { Link, Query } from "./gateway";
import { messageOf } from "./refusal";
import type { Session, Transaction } from "./state";

const mostQueries = 1000;
const unawaited = "it starts a query, or a cached call, that it does not await";

/** What a computation was granted, and under which terms. */
export interface Lease {
  readonly link: Link;
  readonly token: string;
  readonly name: string;
  readonly session: Session;
  readonly trustOutside: boolean;
  /** Called if the function turns out to go on working after its value was stored. */
  readonly onStraggler: (reason: string) => void;
}

/** One run of a cached function under a lease. It collects the reasons for which the value may not be stored. */
export class Computation {
  /** The first reason. Later ones are often its consequences. */
  refusal: string | undefined;
  readonly transactions: Transaction[] = [];
  #phase: "running" | "returned" | "stored" | "dropped" = "running";
  #unfinished = 0;
  #queries = 0;
  #sawData = false;

  constructor(
    readonly lease: Lease,
    readonly parent: Computation | undefined,
  ) {}

  get running(): boolean {
    return this.#phase === "running";
  }

  /** This computation, and those that called it. */
  *lineage(): Generator<Computation> {
    yield this;
    if (this.parent) yield* this.parent.lineage();
  }

  isWithin(other: Computation | undefined): boolean {
    return this === other || (this.parent?.isWithin(other) ?? false);
  }

  spoil(reason: string): void {
    for (const computation of this.lineage()) computation.refusal ??= reason;
  }

  /** Notes work that must be over when the function returns. Call the result once, when it is. */
  begin(): () => void {
    if (!this.running) this.spoil(unawaited);
    if (this.#phase === "stored") this.lease.onStraggler(unawaited);
    this.#unfinished++;
    return () => {
      this.#unfinished--;
    };
  }

  noteData(): void {
    for (const computation of this.lineage()) computation.#sawData = true;
  }

  /** Announces a query, and says whether it is tracked. A spoilt computation goes on, to teach its shapes. */
  async reads(query: () => Query): Promise<boolean> {
    this.noteData();
    if (++this.#queries > mostQueries) {
      this.spoil(`it runs more than ${mostQueries} queries`);
      return false;
    }
    try {
      const reason = await this.lease.link.reads(this.lease.token, query());
      if (reason !== undefined) this.spoil(reason);
      return reason === undefined;
    } catch (error) {
      this.spoil(messageOf(error));
      return false;
    }
  }

  /** Announces that the next statement begins a snapshot that later queries share. */
  async snapshot(): Promise<void> {
    await this.lease.link.snapshot(this.lease.token).catch((error: unknown) => {
      this.spoil(messageOf(error));
    });
  }

  returned(): void {
    this.#phase = "returned";
    if (this.#unfinished > 0) this.spoil(unawaited);
    if (this.transactions.some((transaction) => transaction.open)) this.spoil("it leaves a transaction open");
    if (!this.#sawData) this.spoil("it made no query that Freshet could see. Pass its pool to freshet.watch()");
  }

  threw(): void {
    this.#phase = "dropped";
    if (this.#unfinished > 0) this.spoil(unawaited);
  }

  stored(): void {
    this.#phase = "stored";
  }
}
