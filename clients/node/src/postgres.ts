import type { EventEmitter } from "node:events";
import type { Connection, Ticket, Wire } from "./connection";
import { bound } from "./context";
import { effectsOf, unknownEffect } from "./effects";
import type { Query } from "./gateway";
import { replaceParameters, type Syntax } from "./lexer";
import { type Callback, Pool } from "./pool";
import type { SessionRow } from "./state";

type Method = (...args: unknown[]) => unknown;

interface PgClient extends EventEmitter {
  query: Method;
  release(): void;
}

export interface PgPool extends EventEmitter {
  readonly totalCount: number;
  readonly ending: boolean;
  connect: (callback?: Callback) => unknown;
  query: Method;
}

interface Config {
  text?: unknown;
  values?: unknown;
  callback?: unknown;
}

/** A cursor or a stream, which speaks the protocol itself. */
interface Submittable extends Config {
  cursor?: Config;
  handleError: Method;
  handleReadyForQuery: Method;
}

const sessionQuery = `select json_build_object(
  'server', extract(epoch from pg_postmaster_start_time())::text, 'database', current_database(), 'role', current_user,
  'path', current_schemas(true), 'syntax', current_setting('standard_conforming_strings'),
  'settings', concat_ws(' ', current_setting('TimeZone'), current_setting('DateStyle'),
    current_setting('IntervalStyle'), current_setting('extra_float_digits'), current_setting('bytea_output'),
    current_setting('default_text_search_config')))::text,
  current_setting('default_transaction_isolation'), '1'::text`;

export const isPgPool = (pool: object): pool is PgPool => "totalCount" in pool && "connect" in pool;

/** The text that pg sends for `value`, if that is certain. It sends no types, so even a number is just text. */
function textOf(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") return value.toString();
  if (!Array.isArray(value)) return undefined;
  const items = Array.from(value, (item) => (Array.isArray(item) ? undefined : textOf(item)));
  if (!items.every((item) => item !== undefined)) return undefined;
  return `{${items.map((item) => `"${item.replace(/["\\]/g, "\\$&")}"`).join()}}`;
}

function describe(text: string, values: unknown, syntax: Syntax): Query {
  const texts = Array.isArray(values) ? Array.from(values, textOf) : [];
  if (texts.every((each) => each !== undefined)) return { sql: text, parameters: texts };
  const parameters: string[] = [];
  // To the gateway NULL is "some constant".
  const sql = replaceParameters(text, syntax, (placeholder) => {
    const parameter = texts[Number(placeholder.slice(1)) - 1];
    return parameter === undefined ? " NULL " : `$${parameters.push(parameter)}`;
  });
  return { sql, parameters };
}

/** As in pg, an error's stack leads to the application and not to the socket. */
function promised(start: (callback: Callback) => void): Promise<unknown> {
  return new Promise((resolve, reject) => {
    start((error, result) => {
      if (error) reject(error);
      else resolve(result);
    });
  }).catch((error: unknown) => {
    if (error instanceof Error) Error.captureStackTrace(error);
    throw error;
  });
}

function accept(connection: Connection, text: unknown, values: unknown, streamed: boolean): Ticket {
  if (typeof text !== "string") return connection.accept({ effects: [unknownEffect], query: undefined });
  const { state } = connection;
  const query = streamed ? undefined : () => describe(text, values, state.syntax);
  return connection.accept({ effects: effectsOf(text, state.syntax), query });
}

function runStream(connection: Connection, stream: Submittable, submit: () => void): void {
  const ticket = accept(connection, stream.text ?? stream.cursor?.text, undefined, true);
  for (const event of ["handleError", "handleReadyForQuery"] as const) {
    const handle = stream[event].bind(stream);
    stream[event] = (...args) => {
      ticket.finish(event === "handleError");
      return handle(...args);
    };
  }
  ticket.send(() => {
    try {
      submit();
    } catch (error) {
      stream.handleError(error);
    }
  });
}

function runQuery(connection: Connection, query: Method, given: string | Config, list: unknown, done: Callback): void {
  const source = typeof given === "string" ? { text: given } : given;
  const chosen = list && typeof list !== "function" ? list : source.values;
  // The query may be sent later, when the application has used its array and its config for the next one.
  const values: unknown = Array.isArray(chosen) ? chosen.slice() : chosen;
  const own = (value: unknown): PropertyDescriptor => ({ value, writable: true, enumerable: true, configurable: true });
  const config = Object.create(Object.getPrototypeOf(source) as object | null, {
    ...Object.getOwnPropertyDescriptors(source),
    text: own(source.text),
    values: own(values),
    callback: own(undefined),
  }) as Config;
  const ticket = accept(connection, config.text, values, false);
  const deliver = bound(done);
  const callback: Callback = (error, ...results) => {
    ticket.finish(Boolean(error));
    deliver(error, ...results);
  };
  ticket.send(() => {
    try {
      query(config, callback);
    } catch (error) {
      process.nextTick(callback, error);
    }
  });
}

function instrument(client: PgClient, follow: (wire: Wire) => Connection): void {
  const query = client.query.bind(client);
  let alive = true;
  client.once("end", () => (alive = false));
  const connection = follow({
    dialect: "postgres",
    alive: () => alive,
    async readSession() {
      // pg has not yet sent what a "connect" handler asked for, and warns about a queue of two.
      await Promise.resolve();
      const config = { text: sessionQuery, rowMode: "array", types: { getTypeParser: () => String } };
      return ((await query(config)) as { rows: [SessionRow] }).rows[0];
    },
  });

  client.query = (...args) => {
    const [given, values, last] = args as [string | Config | null | undefined, unknown, unknown];
    if (given === null || given === undefined) return query(...args);
    if (typeof given === "object" && "submit" in given && typeof given.submit === "function") {
      runStream(connection, given as unknown as Submittable, () => query(...args));
      return given;
    }
    const callback = last ?? (typeof values === "function" ? values : (given as Config).callback);
    const run = (done: Callback): void => {
      runQuery(connection, query, given, values, done);
    };
    if (!callback) return promised(run);
    if (typeof callback !== "function") throw new TypeError("callback is not a function");
    run(callback as Callback);
    return undefined;
  };
}

export function watchPg(raw: PgPool): Pool {
  const connect = raw.connect.bind(raw);
  const query = raw.query.bind(raw);
  const pool = new Pool<PgClient>({
    ended: () => raw.ending,
    acquire: connect,
    release(client) {
      client.release();
    },
    instrument,
  });
  raw.prependListener("connect", pool.adopt.bind(pool));
  raw.prependListener("release", (_error, client: PgClient) => {
    pool.released(client);
  });
  raw.connect = (callback) => {
    if (!callback) return promised(pool.acquire.bind(pool));
    pool.acquire(callback);
    return undefined;
  };
  raw.query = (...args) => pool.lend(() => query(...args));
  return pool;
}
