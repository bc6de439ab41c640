import assert from "node:assert/strict";
import { test } from "node:test";
import { gate } from "./shop.mjs";

/** What holds for the connections and transactions of every driver. */
export function transactionTests(open) {
  test("hits until a row that it read changes, whoever changes it", async (t) => {
    const shop = await open(t);
    const name = shop.cached(shop.nameOf);
    assert.equal(await shop.warm(() => name(1)), "tea");
    await shop.rename(2, "honey");
    assert.equal(await shop.hit(() => name(1)), "tea");
    await shop.rename(1, "mate");
    assert.equal(await name(1), "mate");
    assert.deepEqual(shop.reasons, []);
  });

  for (const scoped of [false, true]) {
    test(`just runs in a transaction that has written, ${scoped ? "in a" : "with no"} scope`, async (t) => {
      const shop = await open(t);
      let on;
      const name = shop.cached((id) => shop.nameOf(id, on));
      await shop.warm(() => name(1));
      const request = () => shop.holding(async (connection) => {
        on = connection;
        await shop.driver.begin(on, "read committed");
        assert.equal(await shop.hit(() => name(1)), "tea");
        await shop.rename(1, "draft", on);
        await shop.rename(2, "draft", on);
        assert.equal(await shop.bypass(() => name(1), /has written/), "draft");
        assert.equal(await shop.bypass(() => name(2), /has written/), "draft");
        await on.query("rollback");
        assert.equal(await shop.hit(() => name(1)), "tea");
        assert.equal(await name(2), "jam");
      });
      await (scoped ? shop.freshet.scope(request) : request());
    });
  }

  test("neither reads nor stores under an older snapshot", async (t) => {
    const shop = await open(t);
    const name = shop.cached((on, id) => shop.nameOf(id, on), { key: (_on, id) => id });
    await shop.holding(async (connection) => {
      await shop.driver.begin(connection, "repeatable read");
      await shop.nameOf(1, connection);
      await shop.rename(1, "mate");
      assert.equal(await shop.bypass(() => name(connection, 1), /snapshot/), "tea");
      await connection.query("commit");
    });
    assert.equal(await shop.warm(() => name(shop.pool, 1)), "mate");
  });

  test("one request's transaction keeps no other from the cache, and cannot get into it", async (t) => {
    const shop = await open(t);
    const name = shop.cached((on, id) => shop.nameOf(id, on), { key: (_on, id) => id });
    await shop.warm(() => name(shop.pool, 1));
    const [written, checked] = [gate(), gate()];
    let leaked;
    const writer = shop.freshet.scope(() => shop.holding(async (connection) => {
      await (leaked = connection).query("begin");
      await shop.rename(2, "draft", connection);
      written.open();
      await checked.opened;
      await connection.query("rollback");
    }));
    await written.opened;
    await shop.freshet.scope(async () => {
      assert.equal(await shop.hit(() => name(shop.pool, 1)), "tea");
      assert.equal(await shop.bypass(() => name(leaked, 2), /has written/), "draft");
    }).finally(checked.open);
    await writer;
    assert.equal(await name(shop.pool, 2), "jam");
  });

  test("caches a function that begins a snapshot, but not a value that a commit overtook", async (t) => {
    const shop = await open(t);
    let pause;
    const page = shop.cached((id) => shop.holding(async (connection) => {
      await shop.driver.begin(connection, "repeatable read");
      const name = await shop.nameOf(id, connection);
      pause?.reached.open();
      await pause?.over.opened;
      const [{ amount }] = await shop.rows("select amount from stock where id = $1", [id], connection);
      await connection.query("commit");
      return [name, amount];
    }));
    assert.deepEqual(await shop.warm(() => page(1)), ["tea", 10]);
    pause = { reached: gate(), over: gate() };
    const slow = page(2);
    await pause.reached.opened;
    await shop.servers.admin.query("update stock set amount = 21 where id = 2");
    await shop.servers.sync();
    pause.over.open();
    assert.deepEqual(await slow, ["jam", 20]);
    assert.deepEqual(await page(2), ["jam", 21]);
  });

  for (const [sql, reason] of [
    ["update stock set amount = amount + 1 where id = 1", /it writes/],
    ["select amount from stock where id = 1 for update", /locks rows/],
    ["select nothing from nowhere", /nowhere|failed/],
    ["select now() from stock where id = 1", /now|clock/i],
  ]) {
    test(`does not cache a function that runs: ${sql}`, async (t) => {
      const shop = await open(t);
      const name = shop.cached(async (id) => {
        await shop.pool.query(sql).catch(() => {});
        return shop.nameOf(id);
      });
      assert.equal(await shop.refused(() => name(1), reason), "tea");
    });
  }

  test("does not cache a function that leaves a transaction open, or ends its caller's", async (t) => {
    const shop = await open(t);
    await shop.holding(async (on) => {
      const opens = shop.cached(() => shop.driver.begin(on, "read committed").then(() => shop.nameOf(1, on)));
      const ends = shop.cached(() => on.query("commit").then(() => shop.nameOf(1, on)));
      await shop.refused(() => opens().then(ends), /leaves a transaction open/);
      assert.match(shop.reasons.join(), /did not begin/);
    });
  });

  test("keeps the values of two sessions apart", async (t) => {
    const shop = await open(t);
    const name = shop.cached(shop.nameOf);
    const on = shop.cached((connection) => shop.nameOf(1, connection), { key: () => 1, using: (given) => given });
    await shop.warm(() => name(1));
    await shop.warm(() => on(shop.pool));
    await shop.holding(async (connection) => {
      await shop.hit(() => on(connection));
      await connection.query(shop.driver.setZone);
      await shop.bypass(() => name(1), /session|differ/);
      const { hits } = shop.freshet.statistics;
      await on(connection);
      assert.equal(shop.freshet.statistics.hits, hits);
      await shop.warm(() => on(connection));
      await shop.nameOf(1);
    });
    await shop.bypass(() => name(1), /differ in database, role/);
  });

  test("caches with a session that each new connection is given", async (t) => {
    const shop = await open(t);
    const event = shop.driver.name === "postgres" ? "connect" : "connection";
    shop.pool.on(event, (connection) => connection.query(shop.driver.setZone));
    const both = shop.cached(() => Promise.all([shop.nameOf(1), shop.nameOf(2)]));
    assert.deepEqual(await shop.warm(both), ["tea", "jam"]);
  });

  test("gives each of many requests on one connection its own dependencies", async (t) => {
    const shop = await open(t, { pool: { size: 1 } });
    const name = shop.cached(async (id) => [await shop.nameOf(id), await shop.nameOf(id)][1]);
    await shop.warm(() => name(9));
    const all = () => Promise.all([1, 2, 3].map((id) => shop.freshet.scope(() => name(id))));
    await shop.warm(all);
    await shop.rename(2, "honey");
    const { hits } = shop.freshet.statistics;
    assert.deepEqual(await all(), ["tea", "honey", "oil"]);
    assert.equal(shop.freshet.statistics.hits, hits + 2);
    assert.deepEqual(shop.reasons, []);
  });

  test("a request sees its own writes and commits", async (t) => {
    const shop = await open(t);
    const name = shop.cached(shop.nameOf);
    await shop.warm(() => name(1));
    await shop.freshet.scope(async () => {
      for (let round = 0; round < 10; round++) {
        await shop.rename(1, `alone ${round}`, shop.pool);
        assert.equal(await name(1), `alone ${round}`);
        await shop.holding(async (connection) => {
          await connection.query("begin");
          await shop.rename(1, `committed ${round}`, connection);
          await connection.query("commit");
        });
        assert.equal(await name(1), `committed ${round}`);
      }
    });
  });

  test("does not cache what comes from a pool that is not watched", async (t) => {
    const shop = await open(t);
    const hidden = shop.newPool();
    const mixed = shop.cached(async () => [await shop.nameOf(1), await shop.nameOf(2, hidden)]);
    assert.deepEqual(await shop.refused(mixed, /not watched/), ["tea", "jam"]);
    await shop.refused(shop.cached(() => 1), /no query that Freshet could see/);
  });
}
