import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { promisify } from "node:util";

const byId = "select name from item where id = ?";

/** What is particular to mysql2, on MySQL and MariaDB alike. */
export function mysql2Tests(open) {
  test("follows every way to call mysql2, also when callbacks run for another request", async (t) => {
    const shop = await open(t, { pool: { size: 1 } });
    const { pool } = shop;
    const core = shop.freshet.watch(pool.pool);
    const rows = async (result) => (await result)[0];
    const ways = [
      (id) => rows(pool.execute(byId, [id])),
      (id) => rows(pool.query({ sql: byId, values: [id] })),
      (id) => rows(pool.execute({ sql: byId.replace("?", ":id"), namedPlaceholders: true }, { id })),
      (id) => shop.holding(async (on) => rows((await on.prepare(byId)).execute([id]))),
      promisify((id, done) => core.query(byId, [3], () => core.execute(byId, [id], done))),
      promisify((id, done) => core.getConnection((_error, connection) => {
        connection.query(byId, [id], (...results) => done(...results, connection.release()));
      })),
    ].map((way) => shop.cached(async (id) => (await way(id))[0].name));
    const all = () => Promise.all(ways.map((way) => way(1)));
    await shop.warm(all);
    await shop.rename(1, "mate");
    assert.deepEqual(await all(), ways.map(() => "mate"));
  });

  test("follows parameters of every type", async (t) => {
    const shop = await open(t);
    let round = 0;
    for (const [id, where, ...values] of [
      [1, "code = ?", "007"],
      [1, "code = ?", 7],
      [2, "code = ? and '?' <> ? /* ? */", "a'?", "x"],
      [1, "id = 0-? and ?", -1, true],
      [1, "day = ? and id = ?", new Date(2020, 0, 2), 1n],
      [1, "code = ?", Buffer.from("007")],
    ]) {
      for (const method of ["execute", "query"]) {
        const sql = `select name from item where ${where} order by id`;
        const first = shop.cached(async () => (await shop.pool[method](sql, values))[0][0].name);
        await shop.warm(first);
        await shop.rename(id, `round ${++round}`);
        assert.equal(await first(), `round ${round}`);
      }
    }
    await shop.warm(shop.cached(async () => (await shop.pool.execute(`${byId} limit ?`, [1, "5"]))[0]));
  });

  test("runs a stream uncached, and passes errors on", async (t) => {
    const shop = await open(t, { pool: { size: 1 } });
    const stream = shop.cached(() => shop.pool.pool.query(byId, [1]).stream().toArray());
    assert.deepEqual(await shop.refused(stream, /stream/), [{ name: "tea" }]);
    const broken = shop.cached(() => shop.pool.execute("select nothing from item"));
    await assert.rejects(broken(), { code: "ER_BAD_FIELD_ERROR" });
    await shop.warm(shop.cached(() => shop.nameOf(1)));
  });

  test("fails a waiting query when its connection is destroyed", async (t) => {
    const shop = await open(t);
    const doomed = shop.cached(() => shop.holding(async (connection) => {
      const name = shop.nameOf(1, connection);
      connection.destroy();
      return name;
    }));
    await assert.rejects(doomed(), /closed state/);
    await shop.warm(shop.cached(() => shop.nameOf(1)));
  });

  test("sees transactions that have no BEGIN, temporary tables, and uncommitted reads", async (t) => {
    const shop = await open(t);
    await shop.servers.admin.query(
      "create procedure draft() begin start transaction; update item set name = 'draft' where id = 1; end");
    await shop.holding(async (on) => {
      const name = shop.cached(() => shop.nameOf(1, on), { using: on });
      await shop.warm(name);
      for (const [statements, expected, reason] of [
        [["set autocommit = 0", "update item set name = 'draft'"], "draft", /has written/],
        [["call draft()"], "draft", /has written/],
        [["create temporary table item select 1 as id, 'mine' as name"], "mine", /temporary table/],
        [["set session transaction isolation level read uncommitted"], "tea", /uncommitted/],
      ]) {
        for (const statement of statements) await on.query(statement);
        assert.equal(await shop.bypass(name, reason), expected);
        await on.changeUser({});
        assert.equal(await shop.warm(name), "tea");
      }
    });
  });

  test("caches on a pool that resets its connections", async (t) => {
    const shop = await open(t, { pool: { resetOnRelease: true } });
    const name = shop.cached(() => shop.holding((on) => shop.nameOf(1, on)));
    const reset = () => once(shop.pool.pool, "release");
    await Promise.all([reset(), shop.nameOf(1)]);
    assert.equal(await shop.warm(async () => {
      const [done, { hits }] = [reset(), shop.freshet.statistics];
      const value = await name();
      if (shop.freshet.statistics.hits === hits) await done;
      return value;
    }), "tea");
  });

  test("caches a function that starts a consistent snapshot", async (t) => {
    const shop = await open(t);
    const name = shop.cached(() => shop.holding(async (connection) => {
      await connection.query("start transaction with consistent snapshot");
      return shop.nameOf(1, connection).finally(() => connection.commit());
    }));
    await shop.warm(name);
    await shop.rename(1, "mate");
    assert.equal(await name(), "mate");
  });
}
