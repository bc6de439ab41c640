import { errorMonitor, type EventEmitter } from "node:events";
import type { Connection, Request, Wire } from "./connection";
import { anonymously, bound } from "./context";
import { effectsOf } from "./effects";
import type { Query } from "./gateway";
import { replaceParameters, type Syntax } from "./lexer";
import { type Callback, Pool } from "./pool";
import type { SessionRow, Status } from "./state";

type Method = (...args: unknown[]) => unknown;

/** What mysql2 makes of a call. A query's values are in `sql` by now, and those of `execute` in `parameters`. */
interface Command extends EventEmitter {
  sql?: string;
  statement?: { query: string };
  parameters?: unknown;
  onResult?: Callback;
}

interface MysqlConnection {
  readonly stream: { readonly writable: boolean };
  addCommand: (command: Command) => unknown;
  query: Method;
  changeUser?: Method;
  reset?: Method;
  release(): void;
}

export interface MysqlPool extends EventEmitter {
  readonly _allConnections: { readonly length: number };
  readonly _closed: boolean;
  getConnection: (callback: Callback) => void;
  releaseConnection: (connection: MysqlConnection) => void;
  query: Method;
  execute: Method;
}

// Each server runs only the comment that names its own variable.
const sessionQuery = `select cast(json_object(
  'server', concat_ws(' ', @@server_id, @@hostname, @@port, @@datadir), 'database', database(),
  'role', concat_ws(' ', current_user(), current_role()), 'syntax', @@sql_mode,
  'settings', concat_ws(' ', @@time_zone, @@collation_connection, @@lc_time_names, @@sql_select_limit,
    @@group_concat_max_len)) as char) as session,
  /*!80000 @@transaction_isolation */ /*M! @@tx_isolation */ as level, @@autocommit + 0 as autocommit limit 1`;

export const isMysqlPool = (pool: object): pool is MysqlPool => "getConnection" in pool && "_allConnections" in pool;

/** The literal that stands for a value of `execute`. To the gateway NULL is "some constant". */
function literalOf(value: unknown, before: readonly string[]): string {
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return String(value);
  if (typeof value !== "string") return "NULL";
  const counts = before.at(-1) === "limit" || before.at(-1) === "offset" || before.join(" ") === "limit ? ,";
  return counts && /^\d+$/.test(value) ? value : `'${value}'`;
}

function describe(text: string, values: unknown, syntax: Syntax): Query {
  if (!Array.isArray(values)) return { sql: text, parameters: [] };
  const parameters: string[] = [];
  let index = 0;
  const sql = replaceParameters(text, syntax, (placeholder, before) => {
    const value: unknown = values[index++];
    // The gateway cannot tell whether a parameter of digits is a string, and a literal shows it.
    if (typeof value !== "string" || /^[\d.+-]+$/.test(value)) return ` ${literalOf(value, before)} `;
    parameters.push(value);
    return placeholder;
  });
  return { sql, parameters };
}

/** `fields` is missing for a statement without rows, and ends with a gap if the last of several results has none. */
function statusOf(result: unknown, fields: unknown): Status | undefined {
  if (Array.isArray(fields) && fields.at(-1) !== undefined) return undefined;
  const header = (Array.isArray(result) ? result.at(-1) : result) as { serverStatus?: unknown } | undefined;
  const flags = header?.serverStatus;
  return typeof flags === "number" ? { inTransaction: (flags & 1) !== 0, autocommit: (flags & 2) !== 0 } : undefined;
}

function requestOf(command: Command, connection: Connection): Request | undefined {
  const text = command.sql ?? command.statement?.query;
  if (typeof text !== "string") return undefined;
  // The command may be sent later, when the application has used its array for the next one.
  if (Array.isArray(command.parameters)) command.parameters = command.parameters.slice();
  const { state } = connection;
  const query = command.onResult && (() => describe(text, command.parameters, state.syntax));
  return { effects: effectsOf(text, state.syntax), query };
}

function run(connection: Connection, command: Command, request: Request, transmit: () => void): void {
  const ticket = connection.accept(request);
  const deliver = command.onResult;
  if (deliver) {
    command.onResult = (error, ...results) => {
      ticket.finish(Boolean(error), error ? undefined : statusOf(results[0], results[1]));
      deliver.call(command, error, ...results);
    };
  }
  command.once(errorMonitor, () => {
    ticket.finish(true);
  });
  command.prependOnceListener("end", () => {
    // A result follows its "end" by a tick. None comes for a statement that could not be prepared.
    if (deliver) process.nextTick(ticket.finish.bind(ticket), true);
    else ticket.finish(false);
  });
  ticket.send(transmit);
}

// Every way to run a statement ends in addCommand, whose callers already expect the command to be queued.
function instrument(raw: MysqlConnection, follow: (wire: Wire) => Connection): void {
  const addCommand = raw.addCommand.bind(raw);
  let source: "application" | "reset" | "freshet" = "application";
  const from = <T>(given: typeof source, call: () => T): T => {
    source = given;
    try {
      return call();
    } finally {
      source = "application";
    }
  };
  const connection = follow({
    dialect: "mysql",
    alive: () => raw.stream.writable,
    readSession: () =>
      new Promise((resolve, reject) => {
        const typeCast = (field: { string(): string }): string => field.string();
        const options = { sql: sessionQuery, rowsAsArray: true, nestTables: false, typeCast };
        const callback: Callback = (error, rows) => {
          if (error) reject(error);
          else resolve((rows as [SessionRow])[0]);
        };
        from("freshet", () => raw.query(options, callback));
      }),
  });

  const intercept = (command: Command): unknown => {
    if (source === "freshet") return addCommand(command);
    const request: Request | undefined =
      source === "reset" ? { effects: [{ kind: "reset" }], query: undefined } : requestOf(command, connection);
    source = "application";
    const transmit = (): void => {
      try {
        // On closing, mysql2 puts a method in this one's place that fails the command.
        if (raw.addCommand !== intercept && !raw.stream.writable) raw.addCommand(command);
        else addCommand(command);
      } catch (error) {
        process.nextTick(() => {
          throw error;
        });
      }
    };
    command.onResult &&= bound(command.onResult);
    if (request) run(connection, command, request, transmit);
    else connection.pass(transmit);
    return command;
  };
  raw.addCommand = intercept;
  for (const name of ["changeUser", "reset"] as const) {
    const method = raw[name]?.bind(raw);
    if (method) raw[name] = (...args) => from("reset", () => method(...args));
  }
}

export function watchMysql(raw: MysqlPool): Pool {
  const getConnection = raw.getConnection.bind(raw);
  const ours = new WeakSet<Callback>();
  const pool = new Pool<MysqlConnection>({
    ended: () => raw._closed,
    acquire(callback) {
      ours.add(callback);
      getConnection(callback);
    },
    release(connection) {
      connection.release();
    },
    instrument,
  });
  raw.prependListener("connection", pool.adopt.bind(pool));
  raw.prependListener("release", pool.released.bind(pool));
  raw.getConnection = (callback) => {
    // When a connection is lost, the pool asks again for a caller that was waiting, in the context of the loser.
    if (ours.has(callback)) anonymously(getConnection.bind(raw, callback));
    else pool.acquire(callback);
  };
  const release = raw.releaseConnection.bind(raw);
  // With resetOnRelease the pool runs a command here, which is not the holder's doing.
  raw.releaseConnection = (connection) => {
    pool.releasing(connection);
    anonymously(release.bind(raw, connection));
  };
  for (const name of ["query", "execute"] as const) {
    const method = raw[name].bind(raw);
    raw[name] = (...args) => pool.lend(() => method(...args));
  }
  return pool;
}
