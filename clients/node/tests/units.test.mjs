import assert from "node:assert/strict";
import { test } from "node:test";
import { Freshet } from "freshet";
import pg from "pg";
import { effectsOf } from "../dist/effects.js";
import { digest, firstFlaw } from "../dist/plain.js";
import { freePort } from "./support/servers.mjs";

test("tells what a statement does from its text", () => {
  for (const [dialect, sql, expected] of [
    ["postgres", "/* a /* nested; */ commit; */ (SELECT count(*) FROM t) -- ; update", "read"],
    ["postgres", `select 'x\\', "update", E'\\'; delete', $a$; $$ commit$a$, t.update, replace(a, 'b', 'c')`, "read"],
    ["postgres", "select place_order(1)", "call"],
    ["postgres", "select shop.count(1)", "call"],
    ["postgres", "select * from t for no key update", "write"],
    ["postgres", "select * from t for key share", "write"],
    ["postgres", "select * into copy from t", "write"],
    ["postgres", "explain analyze delete from t", "write"],
    ["postgres", "set transaction snapshot '1-1'", "write"],
    ["postgres", "BEGIN; savepoint a; rollback to a; set local role b; END;", "begin savepoint savepoint set end"],
    ["postgres", "insert into t values (';'); commit", "write end"],
    ["mysql", "select 'a\\'; commit', `delete` # ; commit", "read"],
    ["mysql", "select 1--1; commit", "read end"],
    ["mysql", "select * from t lock in share mode", "write"],
    ["mysql", "select * from t /*!50000 for update */", "write"],
    ["mysql", "set transaction isolation level serializable; start transaction; use b", "isolate begin set"],
  ]) {
    const effects = effectsOf(sql, { dialect, backslashes: dialect === "mysql" });
    assert.equal(effects.map(({ kind, calls }) => (calls ? "call" : kind)).join(" "), expected, sql);
  }
});

test("arguments have the same digest only if they are the same", () => {
  const make = () => [1, "1", 1n, 0, -0, null, undefined, "null", NaN, true, [], [undefined], Array(1), {}, [[]],
    ["a", "b"], ['a","b'], { a: undefined }, { a: 1, b: 2 }, { b: 2, a: 1 }, new Date(1), new Date(2), "\ud800",
    "\ufffd", Buffer.from([1]), new Uint8Array([1]), new Set([1, 2]), new Map([[1, 2]]), /a/, /a/i];
  assert.deepEqual(make().map(digest), make().map(digest));
  assert.equal(new Set(make().map(digest)).size, make().length);
  const shared = { a: 1 };
  assert.equal(digest([shared, shared, "é"]), digest([{ a: 0.5 + 0.5 }, { a: 1 }, "€é".slice(1)]));
  assert.throws(() => digest(Object.assign(shared, { shared })), /contains itself/);
});

test("finds what would not survive a copy", () => {
  for (const value of [() => 1, Symbol(), new Error(), Promise.resolve(), new Proxy({}, {}), Object.create(null),
    new (class extends Array {})(), Object.assign(new Date(), { zone: 1 }), { [Symbol()]: 1 }, { then() {} },
    Object.defineProperty({}, "hidden", { value: 1 }), new URL("file:///")]) {
    assert.ok(firstFlaw({ deep: [new Map([[1, value]])] }));
  }
});

test("names the cause of bad options", async () => {
  const url = `redis://127.0.0.1:${await freePort()}`;
  const freshet = new Freshet({ url });
  const body = () => 1;
  freshet.cached("taken", body);
  for (const [attempt, message] of [
    [() => new Freshet(), /must be an object/],
    [() => new Freshet({}), /url must be/],
    [() => new Freshet({ url: url.replace("redis", "http") }), /url must be/],
    [() => new Freshet({ url, tls: {} }), /rediss/],
    [() => new Freshet({ url, timeout: "1s" }), /timeout must be a whole number of milliseconds/],
    [() => freshet.cached(body), /a name and a function/],
    [() => freshet.cached("f".repeat(1000), body), /900 bytes/],
    [() => freshet.cached("f", body, { whithin: 1 }), /no option "whithin"/],
    [() => freshet.cached("f", body, { ttl: 0 }), /ttl must be/],
    [() => freshet.cached("f", body, { within: 0, eventual: true }), /only one of/],
    [() => freshet.cached("taken", body), /called twice/],
    [() => freshet.watch(new pg.Client(url.replace("redis", "postgres"))), /takes a pg.Pool/],
    [() => freshet.watch(undefined), /takes a pg.Pool/],
  ]) {
    assert.throws(attempt, message);
  }
});
