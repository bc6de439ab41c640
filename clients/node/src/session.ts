// A hit runs no query, so the session that the function would have used must be known beforehand. A closure can hold
// any connection, so a call uses the cache only if all those that it could reach would give the same answer.
import { Connection } from "./connection";
import type { Context } from "./context";
import { type Pool, watched } from "./pool";
import { Refusal, withDeadline } from "./refusal";
import type { Session } from "./state";

interface Reach {
  readonly pools: readonly Pool[];
  readonly connections: readonly Connection[];
}

/** Finds a watched pool or connection, also behind mysql2's promise wrappers. */
function lookUp(using: unknown): Pool | Connection {
  const wrapper = Object(using) as { pool?: object; connection?: object };
  for (const candidate of [wrapper, wrapper.connection, wrapper.pool]) {
    const found = candidate && watched.get(candidate);
    if (found) return found;
  }
  throw new Refusal("the option using gives neither a watched pool nor a connection from one");
}

function reach(all: Iterable<Pool>, named: Pool | Connection | undefined, caller: Context): Reach {
  if (named instanceof Connection) return { pools: [], connections: [named] };
  const pools = named ? [named] : [...all].filter((pool) => !pool.ended);
  if (pools.length === 0) throw new Refusal("no pool is watched. Pass the function's pool to freshet.watch()");
  const connections = pools.flatMap((pool) => pool.connections()).filter((each) => each.reachableFrom(caller));
  return { pools, connections };
}

/** A pool hands out an idle connection before it makes a new one. */
function nextSession(pool: Pool): Session | undefined {
  const idle = pool.connections().find((connection) => connection.idle && !connection.untouched);
  return idle ? idle.state.session : pool.fresh;
}

function refuseObstacles({ connections }: Reach, caller: Context): void {
  for (const connection of connections) {
    const obstacle = connection.obstacle();
    if (!obstacle) continue;
    throw new Refusal(caller.scope ? obstacle : `${obstacle}. If that is another request's, use freshet.middleware()`);
  }
}

/** The session of a call. Throws a Refusal if it is in doubt, or if the call may be inside a transaction. */
export async function sessionOf(
  all: Iterable<Pool>,
  using: { readonly target: unknown } | undefined,
  caller: Context,
  timeout: number,
): Promise<Session> {
  const named = using && lookUp(using.target);
  const unknown = "the session of a connection, or of a watched pool, could not be read";
  let reached = reach(all, named, caller);
  refuseObstacles(reached, caller);

  const inquiries = [
    ...reached.pools.filter((pool) => !pool.fresh).map((pool) => pool.discover()),
    ...reached.connections
      .filter((connection) => !connection.state.session && (connection === named || connection.inspectable))
      .map((connection) => connection.inspect()),
  ].filter((inquiry) => inquiry !== undefined);
  if (inquiries.length > 0) {
    await withDeadline(Promise.all(inquiries), timeout, unknown);
    reached = reach(all, named, caller);
    refuseObstacles(reached, caller);
  }

  // A connection that is too new to have been read is as its pool makes them.
  const known = reached.connections.filter((connection) => connection === named || !connection.untouched);
  const sessions = [...reached.pools.map(nextSession), ...known.map(({ state }) => state.session)];
  const [first] = sessions;
  if (!first || sessions.includes(undefined)) throw new Refusal(unknown);
  if (sessions.some((session) => session?.identity !== first.identity)) {
    throw new Refusal(
      "the connections that it could use differ in database, role, schema path or settings. " +
        "Say which it uses, with the option using",
    );
  }
  return first;
}
