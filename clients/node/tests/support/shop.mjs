import assert from "node:assert/strict";
import { after, before } from "node:test";
import { Freshet } from "freshet";
import mysql from "mysql2/promise";
import pg from "pg";
import { Servers } from "./servers.mjs";

export const postgres = {
  name: "postgres",
  start: (servers) => servers.postgres(),
  pool: (url, { size = 4, ...options }) => new pg.Pool({ connectionString: url, max: size, ...options }),
  connect: (pool) => pool.connect(),
  rows: async (on, sql, values) => (await on.query(sql, values)).rows,
  begin: (on, level) => on.query(`begin isolation level ${level}`),
  setZone: "set time zone 'Asia/Tokyo'",
};

export const mysqlFrom = (bin) => ({
  name: "mysql",
  start: (servers) => servers.mysql(bin),
  pool: (url, { size = 4, ...options }) => mysql.createPool({ uri: url, connectionLimit: size, ...options }),
  connect: (pool) => pool.getConnection(),
  rows: async (on, sql, values) => (await on.query(sql.replace(/\$\d/g, "?"), values))[0],
  begin: async (on, level) => {
    await on.query(`set transaction isolation level ${level}`);
    await on.beginTransaction();
  },
  setZone: "set time_zone = '+09:00'",
});

/** A promise that a test resolves when it is ready. It holds nothing, so a cached function may wait for it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = () => resolve()));
  return { open, opened };
}

let shops = 0;

/** One application: a Freshet of its own, a watched pool, and fresh rows. */
class Shop {
  reasons = [];
  #closers = [];

  constructor(servers, driver, { pool = {}, ...options }) {
    Object.assign(this, { servers, driver, prefix: `shop${++shops}:` });
    this.freshet = this.client(options);
    this.pool = this.freshet.watch(this.newPool(pool));
  }

  /** Another process of the same application. */
  client(options = {}) {
    const onUncached = ({ reason }) => this.reasons.push(reason);
    const patient = { timeout: 30_000, wait: 30_000 };
    const freshet = new Freshet({ url: this.servers.url, prefix: this.prefix, onUncached, ...patient, ...options });
    this.#closers.push(() => freshet.close());
    return freshet;
  }

  newPool(options = {}, url = this.servers.databaseUrl) {
    const pool = this.driver.pool(url, options);
    this.#closers.push(() => pool.end());
    return pool;
  }

  cached = (body, options) => this.freshet.cached(`f${++shops}`, body, options);
  rows = (sql, values, on = this.pool) => this.driver.rows(on, sql, values);
  nameOf = async (id, on) => (await this.rows("select name from item where id = $1", [id], on))[0]?.name;
  /** Renames an item, by default from outside the application. */
  rename = (id, name, on = this.servers.admin) => this.rows("update item set name = $1 where id = $2", [name, id], on);

  async holding(work) {
    const connection = await this.driver.connect(this.pool);
    try {
      return await work(connection);
    } finally {
      connection.release();
    }
  }

  /** Calls until that is a hit, and gives the value. */
  async warm(call, freshet = this.freshet) {
    for (let round = 0; round < 8; round++) {
      const before = freshet.statistics;
      const value = await call();
      const { hits, stored, uncached } = freshet.statistics;
      if (hits > before.hits && stored === before.stored && uncached === before.uncached) return value;
      if (uncached > before.uncached) await this.servers.sync();
    }
    assert.fail(`It never hit: ${this.reasons.join("; ")}`);
  }

  async hit(call) {
    const before = this.freshet.statistics;
    const value = await call();
    assert.deepEqual(this.freshet.statistics, { ...before, hits: before.hits + 1 }, this.reasons.join("; "));
    return value;
  }

  /** Checks that one call neither reads nor stores, and gives the value. */
  async bypass(call, reason) {
    const { hits, stored } = this.freshet.statistics;
    const value = await call();
    assert.deepEqual([this.freshet.statistics.hits, this.freshet.statistics.stored], [hits, stored]);
    assert.match(this.reasons.join("\n"), reason);
    return value;
  }

  /** The same for calls whose queries the gateway has had time to learn. */
  async refused(call, reason) {
    await this.bypass(call, /^/);
    await this.servers.sync();
    await this.bypass(call, /^/);
    return this.bypass(call, reason);
  }

  async close() {
    for (const close of this.#closers) await close();
  }
}

/** Starts servers for the file's tests. Gives a function that opens a Shop for one test. */
export function useServers(driver, freshetOptions = () => ({})) {
  const servers = new Servers();
  before(async () => {
    await driver.start(servers);
    await servers.admin.query("create table item (id int primary key, name varchar(40), code varchar(9), day date)");
    await servers.admin.query("create table stock (id int primary key, amount int)");
    await servers.admin.query("insert into stock values (1, 10), (2, 20)");
    await servers.admin.query(
      "insert into item values (1, 'tea', '007', '2020-01-02'), (2, 'jam', 'a''?', null), (3, 'oil', '7', null)");
    await servers.freshet(await freshetOptions(servers));
  });
  after(() => servers.stop());
  return async (t, options = {}) => {
    await servers.admin.query("update item set name = case id when 1 then 'tea' when 2 then 'jam' else 'oil' end");
    await servers.admin.query("update stock set amount = id * 10");
    const shop = new Shop(servers, driver, options);
    t.after(() => shop.close());
    return shop;
  };
}
