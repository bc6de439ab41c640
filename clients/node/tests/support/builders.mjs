import assert from "node:assert/strict";
import { test } from "node:test";
import { eq, inArray } from "drizzle-orm";
import * as mysqlCore from "drizzle-orm/mysql-core";
import { drizzle as mysqlDrizzle } from "drizzle-orm/mysql2";
import { drizzle as pgDrizzle } from "drizzle-orm/node-postgres";
import * as pgCore from "drizzle-orm/pg-core";
import knex from "knex";
import { Kysely, MysqlDialect, PostgresDialect } from "kysely";

const builders = {
  Drizzle(pool, isPostgres) {
    const item = isPostgres
      ? pgCore.pgTable("item", { id: pgCore.integer(), name: pgCore.text() })
      : mysqlCore.mysqlTable("item", { id: mysqlCore.int(), name: mysqlCore.text() });
    const db = (isPostgres ? pgDrizzle : mysqlDrizzle)(pool);
    const lazy = (on, ids) => on.select({ name: item.name }).from(item).where(inArray(item.id, ids)).orderBy(item.id);
    return {
      db, lazy, select: lazy,
      rename: (on, id, name) => on.update(item).set({ name }).where(eq(item.id, id)).execute(),
      transaction: (isolationLevel, work) => db.transaction(work, { isolationLevel }),
    };
  },
  Kysely(pool, isPostgres) {
    const dialect = isPostgres ? new PostgresDialect({ pool }) : new MysqlDialect({ pool: pool.pool });
    const db = new Kysely({ dialect });
    const lazy = (on, ids) => on.selectFrom("item").select("name").where("id", "in", ids).orderBy("id");
    return {
      db, lazy,
      select: (on, ids) => lazy(on, ids).execute(),
      rename: (on, id, name) => on.updateTable("item").set({ name }).where("id", "=", id).execute(),
      transaction: (level, work) => db.transaction().setIsolationLevel(level).execute(work),
    };
  },
  Knex(pool, isPostgres) {
    const db = knex({ client: isPostgres ? "pg" : "mysql2", connectionPool: pool.pool ?? pool });
    const lazy = (on, ids) => on("item").select("name").whereIn("id", ids).orderBy("id");
    return {
      db, lazy, select: lazy,
      rename: (on, id, name) => on("item").update({ name }).where({ id }).then(),
      transaction: (isolationLevel, work) => db.transaction(work, { isolationLevel }),
    };
  },
};

const named = (...names) => names.map((name) => ({ name }));

/** What holds under every query builder. */
export function builderTests(open, names = Object.keys(builders)) {
  for (const name of names) {
    const builderTest = (title, body) => test(`${name}: ${title}`, async (t) => {
      const shop = await open(t);
      await body(shop, builders[name](shop.pool, shop.driver.name === "postgres"));
    });

    builderTest("follows the rows of concurrent requests", async (shop, { db, select }) => {
      const list = shop.cached((ids) => select(db, ids));
      const all = () => Promise.all([[1], [1, 2], [3]].map((ids) => shop.freshet.scope(() => list(ids))));
      await shop.warm(all);
      await shop.rename(2, "honey");
      assert.deepEqual(await all(), [named("tea"), named("tea", "honey"), named("oil")]);
      await shop.hit(() => list([3]));
    });

    builderTest("never caches what a transaction rolls back", async (shop, { db, select, rename, transaction }) => {
      const list = shop.cached(select, { key: (_on, ids) => ids });
      await shop.warm(() => list(db, [1]));
      await assert.rejects(shop.freshet.scope(() => transaction("read committed", async (tx) => {
        await shop.hit(() => list(tx, [1]));
        await rename(tx, 1, "draft");
        assert.deepEqual(await shop.bypass(() => list(tx, [1]), /has written/), named("draft"));
        throw new Error("roll back");
      })), /^Error: roll back/);
      assert.deepEqual(await shop.hit(() => list(db, [1])), named("tea"));
    });

    builderTest("caches a function with a snapshot of its own", async (shop, { select, transaction }) => {
      const both = shop.cached(() =>
        transaction("repeatable read", async (tx) => [...(await select(tx, [1])), ...(await select(tx, [2]))]));
      await shop.warm(both);
      await shop.rename(2, "honey");
      assert.deepEqual(await both(), named("tea", "honey"));
    });

    builderTest("does not cache a builder inside a value", async (shop, { db, select, lazy }) => {
      const page = shop.cached(async () => ({ first: await select(db, [1]), rest: [lazy(db, [2])] }));
      await shop.refused(page, /has not been awaited/);
    });

    builderTest("does not cache a function that starts a write", async (shop, { db, select, rename }) => {
      let write;
      const page = shop.cached(async () => {
        const rows = await select(db, [1]);
        write = rename(db, 3, "late");
        return rows;
      });
      await shop.refused(() => page().then(() => write), /does not await|it writes/);
    });
  }
}
