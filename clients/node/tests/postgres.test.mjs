import assert from "node:assert/strict";
import { test } from "node:test";
import { promisify } from "node:util";
import Cursor from "pg-cursor";
import QueryStream from "pg-query-stream";
import { builderTests } from "./support/builders.mjs";
import { postgres, useServers } from "./support/shop.mjs";
import { transactionTests } from "./support/transactions.mjs";

const open = useServers(postgres);
const byId = "select name from item where id = $1";

transactionTests(open);
builderTests(open);

test("follows every way to call pg, also when callbacks run for another request", async (t) => {
  const shop = await open(t, { pool: { size: 1 } });
  const { pool } = shop;
  const ways = [
    (id) => pool.query({ text: byId, values: [id] }),
    (id) => pool.query(Object.freeze({ name: "named", text: byId }), [id]),
    promisify((id, done) => pool.query(byId, [3], () => pool.query(byId, [id], done))),
    promisify((id, done) => pool.connect((_error, client, release) => {
      client.query({ text: byId, values: [id], callback: (...results) => done(...results, release()) });
    })),
  ].map((way) => shop.cached(async (id) => (await way(id)).rows[0].name));
  const all = () => Promise.all(ways.map((way) => way(1)));
  await shop.warm(all);
  await shop.rename(1, "mate");
  assert.deepEqual(await all(), ["mate", "mate", "mate", "mate"]);
});

test("keeps a connection's statements in order, and passes errors on", async (t) => {
  const shop = await open(t);
  const racing = shop.cached(() => shop.holding((on) =>
    Promise.all([shop.nameOf(1, on), shop.rename(1, "mate", on), shop.nameOf(1, on)])));
  assert.deepEqual(await racing(), ["tea", [], "mate"]);
  await assert.rejects(shop.cached(() => shop.rows("select 1 / 0"))(), { code: "22012" });
  await assert.rejects(shop.pool.query(null), TypeError);
});

test("follows parameters of every type", async (t) => {
  const shop = await open(t);
  for (const [where, ...values] of [
    ["id = any($1)", [1, 3]],
    ["code = any($1)", ["007", 'a"\\,']],
    ["id = $1", 1n],
    ["id = $1", " 01"],
    ["id = $1", { toPostgres: () => "1" }],
    ["day = $1 and '$1' <> $$ $2 $$ and id = $2", new Date(2020, 0, 2), 1],
    ["code = $1 and $2 and $3::bytea is not null", "007", true, Buffer.from([255])],
  ]) {
    const sql = `select name from item where ${where} order by id`;
    const first = shop.cached(async () => (await shop.rows(sql, values))[0]);
    await shop.warm(first);
    await shop.rename(1, where.slice(0, 30) + typeof values[0]);
    assert.equal((await first()).name, where.slice(0, 30) + typeof values[0]);
  }
});

test("runs cursors and streams uncached", async (t) => {
  const shop = await open(t);
  const cursor = shop.cached(() => shop.holding((client) => client.query(new Cursor(byId, [1])).read(5)));
  const stream = shop.cached(() => shop.holding((client) => client.query(new QueryStream(byId, [1])).toArray()));
  for (const call of [cursor, stream]) assert.deepEqual(await shop.refused(call, /stream/), [{ name: "tea" }]);
  await shop.warm(shop.cached(() => shop.nameOf(1)));
});

test("takes a SELECT of a function, and a WITH that updates, for writes", async (t) => {
  const shop = await open(t);
  await shop.servers.admin.query(
    "create function draft() returns void language sql as $$ update item set name = 'draft' where id = 1 $$");
  await shop.holding(async (on) => {
    const name = shop.cached(() => shop.nameOf(1, on));
    await shop.warm(name);
    for (const write of ["select draft()", "with w as (update item set name = 'draft') select 1"]) {
      await on.query(`begin; ${write}`);
      assert.equal(await shop.bypass(name, /has written/), "draft");
      await on.query("rollback");
      assert.equal(await shop.hit(name), "tea");
    }
  });
});

test("never serves a value to another role or schema path", async (t) => {
  const shop = await open(t);
  await shop.servers.admin.query(`create role guest; create schema tenant;
    create table tenant.item as select 1 as id, 'theirs' as name`);
  await shop.holding(async (on) => {
    const names = [{}, { using: on }].map((options) => shop.cached(() => shop.nameOf(1, on), options));
    for (const name of names) {
      await shop.warm(name);
      for (const change of ["set local search_path = tenant", "select set_config('search_path', 'tenant', true)"]) {
        await on.query(`begin; ${change}`);
        assert.equal(await name(), "theirs");
        await on.query("commit");
        assert.equal(await shop.hit(name), "tea");
      }
      await on.query("set role guest");
      await assert.rejects(name(), /permission denied/);
      await on.query("reset role");
    }
  });
});

test("with pools of two databases, caches only a function that says which it uses", async (t) => {
  const shop = await open(t);
  await shop.servers.admin.query("create database other");
  const other = shop.freshet.watch(shop.newPool({}, shop.servers.databaseUrl.replace(/postgres$/, "other")));
  await other.query("create table item as select 1 as id, 'other' as name");
  await shop.refused(shop.cached(() => shop.nameOf(1)), /option using/);
  const name = shop.cached((pool) => shop.nameOf(1, pool), { key: () => 1, using: (pool) => pool });
  await shop.warm(() => name(shop.pool));
  assert.equal(await shop.refused(() => name(other), /database/), "other");
  await shop.refused(shop.cached(() => shop.nameOf(1, other), { using: shop.pool }), /another server or database/);
});

test("stores nothing that was read from a replica", async (t) => {
  const shop = await open(t);
  const replica = shop.freshet.watch(shop.newPool({}, await shop.servers.replica()));
  await shop.refused(shop.cached(() => shop.nameOf(1, replica)), /another server/);
  shop.reasons.length = 0;
  await shop.refused(shop.cached(() => shop.nameOf(1, replica), { using: replica }), /replica|primary|server/);
  await shop.warm(shop.cached(() => shop.nameOf(1)));
});

test("a hit needs no connection to the database", async (t) => {
  const shop = await open(t);
  const name = shop.cached(shop.nameOf);
  await shop.warm(() => name(1));
  (await shop.pool.connect()).release(true);
  await shop.hit(() => name(1));
  assert.equal(shop.pool.totalCount, 0);
});

test("goes on when the server ends its connections", async (t) => {
  const shop = await open(t);
  const doomed = shop.cached(() => shop.rows("select pg_terminate_backend(pg_backend_pid())"));
  await assert.rejects(doomed(), { code: "57P01" });
  assert.equal(await shop.warm(shop.cached(() => shop.nameOf(1))), "tea");
});

test("no reader of many sees a name older than the last commit, nor one that was rolled back", async (t) => {
  const shop = await open(t);
  const name = shop.cached(shop.nameOf);
  const page = shop.cached(() => name(1).then(Number));
  await shop.rename(1, "0");
  await shop.warm(page);
  let committed = 0;
  const write = async () => {
    for (let next = 1; next <= 60; next++) {
      await shop.freshet.scope(() => shop.holding(async (on) => {
        await on.query("begin; update item set name = '-1' where id = 1");
        await page();
        await on.query("rollback");
      }));
      await shop.rename(1, `${next}`, next % 2 ? shop.pool : shop.servers.admin);
      committed = next;
    }
  };
  const read = async (scoped) => {
    while (committed < 60) {
      const least = committed;
      const seen = await (scoped ? shop.freshet.scope(page) : page());
      assert.ok(seen >= least, `saw ${seen} after ${least}`);
    }
  };
  await Promise.all([write().finally(() => (committed = 60)), read(true), read(true), read(false), read(false)]);
});

test("refuses to watch a pool that has been used", async (t) => {
  const shop = await open(t);
  const used = shop.newPool();
  await used.query("select 1");
  assert.throws(() => shop.freshet.watch(used), /before the pool's first use/);
});
