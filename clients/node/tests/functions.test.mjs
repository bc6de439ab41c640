import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import DataLoader from "dataloader";
import { eventually, run } from "./support/servers.mjs";
import { gate, postgres, useServers } from "./support/shop.mjs";
import { tap } from "./support/tap.mjs";

const open = useServers(postgres);

test("gives back plain data unchanged, and each caller its own copy", async (t) => {
  const shop = await open(t);
  const make = () => {
    const value = [new Date(5), 2n ** 70n, Buffer.from([0, 255]), new Uint8Array([1]), new Map([[1, new Set(["a"])]]),
      { gone: undefined, zero: -0, none: NaN }, /a/g, "\ud800"];
    return Object.assign(value, { self: value });
  };
  const value = shop.cached(() => shop.nameOf(1).then(make));
  (await shop.warm(value)).pop();
  assert.deepEqual(await shop.hit(value), make());
  assert.equal(await shop.warm(shop.cached(() => shop.nameOf(9))), undefined);
});

test("names a call for `freshet explain`", async (t) => {
  const shop = await open(t);
  const value = shop.freshet.cached("named", (id) => shop.nameOf(id));
  const explained = async (name) =>
    JSON.parse((await run(process.env.FRESHET_BIN, ["explain", "--json", "-c", shop.servers.config, name])).stdout);
  await shop.warm(() => value(1));
  const found = await explained(shop.freshet.nameOf(value, 1));
  assert.deepEqual([found.verdict, found.function], ["right", `${shop.prefix}named`]);
  assert.equal((await explained(shop.freshet.nameOf(value, 2))).verdict, "absent");
  assert.throws(() => shop.freshet.nameOf(explained, 1), /what this object's cached\(\) has returned/);
});

test("caches a class's instance only through a codec", async (t) => {
  const shop = await open(t);
  class Item {
    constructor(name) {
      this.name = name;
    }
  }
  const load = async () => new Item(await shop.nameOf(1));
  assert.deepEqual(await shop.refused(shop.cached(load), /instance of Item.*codec/), new Item("tea"));
  const codec = { encode: (item) => item.name, decode: (name) => new Item(name) };
  assert.deepEqual(await shop.warm(shop.cached(load, { codec })), new Item("tea"));
});

test("renews a function whose codec, an instance of a class, has changed", async (t) => {
  const shop = await open(t);
  class Reversing {
    encode(text) {
      return [...text].reverse().join("");
    }
    decode(text) {
      return this.encode(text);
    }
  }
  class Keeping {
    encode(text) {
      return text;
    }
    decode(text) {
      return text;
    }
  }
  for (const codec of [new Reversing(), new Keeping()]) {
    const deployed = shop.client();
    const pool = deployed.watch(shop.newPool());
    const name = deployed.cached("coded", () => shop.nameOf(1, pool), { codec });
    assert.equal(await shop.warm(name, deployed), "tea");
  }
});

test("does not store a value above maxBytes, nor one of over 1000 queries", async (t) => {
  const shop = await open(t, { maxBytes: 100 });
  await shop.refused(shop.cached(async () => (await shop.nameOf(1)).repeat(50)), /maxBytes/);
  const many = shop.cached(() => Promise.all(Array.from({ length: 1001 }, () => shop.nameOf(1))).then(() => 1));
  await shop.bypass(many, /1000 queries/);
});

test("needs a key for an instance as an argument, and for `this`", async (t) => {
  const shop = await open(t);
  class Reference {
    #id = 1;
    id = () => this.#id;
  }
  const load = (reference) => shop.nameOf(reference.id());
  const keyless = shop.cached(load);
  assert.equal(await shop.bypass(() => keyless(new Reference()), /instance of Reference.*option key/), "tea");
  const keyed = shop.cached(load, { key: (reference) => reference.id() });
  await shop.warm(() => keyed(new Reference()));
  const name = shop.cached(function () {
    return shop.nameOf(this.id);
  });
  assert.equal(await shop.bypass(() => ({ id: 2, name }).name(), /`this`/), "jam");
  const method = { name() { return shop.nameOf(super.id); } }.name;
  await shop.bypass(() => ({ name: shop.cached(method) }).name(), /`this`/);
});

test("does not store under arguments that changed during the call", async (t) => {
  const shop = await open(t);
  const name = shop.cached((filter) => shop.nameOf(filter.id));
  await shop.warm(() => name({ id: 3 }));
  const filter = { id: 1 };
  await shop.bypass(() => Promise.all([name(filter), (filter.id = 2)]), /arguments were changed/);
  assert.equal(await name({ id: 1 }), "tea");
});

test("a deploy shares values only while the code and the versions are the same", async (t) => {
  const shop = await open(t);
  const deploy = async (body, release, options) => {
    const freshet = shop.client({ version: release });
    freshet.watch(shop.pool);
    await freshet.cached("page", body, options)();
    return freshet.statistics.hits;
  };
  const body = () => shop.nameOf(1);
  await shop.warm(shop.freshet.cached("page", body));
  assert.equal(await deploy(() => shop.nameOf(1)), 1);
  assert.equal(await deploy(() => shop.nameOf(2)), 0);
  assert.equal(await deploy(body, "2"), 0);
  assert.equal(await deploy(body, undefined, { version: "2" }), 0);
  await shop.refused(shop.cached(body.bind(null)), /bound function/);
  await shop.warm(shop.cached(body.bind(null), { version: "2" }));
});

test("a caller depends on what its cached callees read, and shares their refusals", async (t) => {
  const shop = await open(t);
  const name = shop.cached(shop.nameOf);
  await shop.warm(() => name(1));
  const pair = shop.cached(() => Promise.all([name(1), name(2)]));
  for (const [id, expected] of [[1, ["new", "jam"]], [2, ["new", "new"]]]) {
    await shop.warm(pair);
    await shop.rename(id, "new");
    assert.deepEqual(await pair(), expected);
  }
  const writer = shop.cached(() => shop.rename(3, "oil", shop.pool));
  const outer = shop.cached(() => writer().then(() => shop.nameOf(1)));
  await shop.refused(outer, /it writes/);
});

test("recurses, also into the same arguments", async (t) => {
  const shop = await open(t);
  const upTo = shop.cached(async (id) => [...(id > 1 ? await upTo(id - 1) : []), await shop.nameOf(id)]);
  const same = shop.cached((id) => (id > 1 ? same(id - 1) : shop.nameOf(id)), { key: () => 0 });
  await shop.warm(() => upTo(3));
  await shop.warm(() => same(2));
  await shop.rename(1, "mate");
  assert.deepEqual([await upTo(3), await same(2)], [["mate", "jam", "oil"], "mate"]);
});

test("one caller computes a cold value", async (t) => {
  const shop = await open(t);
  const runs = [];
  const name = shop.cached((id) => runs.push(id) && shop.nameOf(id));
  await shop.warm(() => name(1));
  assert.deepEqual(await Promise.all(Array.from({ length: 20 }, () => name(2))), Array(20).fill("jam"));
  assert.equal(runs.filter((id) => id === 2).length, 1);
});

test("waits only so long for another caller, and an exception gives the lease back", async (t) => {
  const shop = await open(t, { wait: 0 });
  const [started, release, failure] = [gate(), gate(), new Error("no")];
  let stuck = false;
  const name = shop.cached(async (id) => {
    if (!stuck) return shop.nameOf(id);
    stuck = false;
    started.open();
    await release.opened;
    throw failure;
  });
  await shop.warm(() => name(1));
  stuck = true;
  const first = name(2);
  await started.opened;
  assert.equal(await shop.bypass(() => name(2), /another caller/), "jam");
  release.open();
  await assert.rejects(first, (error) => error === failure);
  await name(2);
  await shop.hit(() => name(2));
});

test("does not cache a function that catches a query's failure", async (t) => {
  const shop = await open(t);
  const ratio = shop.cached(() => shop.rows("select 1 / (amount - 10) from stock where id = 1").catch(() => null));
  await shop.refused(ratio, /queries failed/);
});

test("does not cache a function that leaves a query running, or starts one later", async (t) => {
  const shop = await open(t);
  let late;
  const hasty = shop.cached(() => shop.nameOf(1).then(() => void (late = shop.nameOf(2))));
  await shop.refused(() => hasty().then(() => late), /does not await/);
  shop.reasons.length = 0;
  const later = gate();
  const sly = shop.cached(() => {
    late = later.opened.then(() => shop.rename(3, "late", shop.pool));
    return shop.nameOf(1);
  });
  await sly();
  later.open();
  await late;
  await shop.bypass(() => sly().then(() => late), /does not await/);
});

test("does not cache what a promise from elsewhere brings, unless told to", async (t) => {
  const shop = await open(t);
  const shared = shop.nameOf(2);
  const both = async () => [await shop.nameOf(1), await shared];
  await shop.refused(shop.cached(both), /shared promise/);
  await shop.refused(shop.cached(() => Promise.all([shop.nameOf(1), shared])), /shared promise/);
  await shop.refused(shop.cached(() => shop.nameOf(1).then(() => shared)), /shared promise/);
  assert.deepEqual(await shop.warm(shop.cached(both, { trustOutside: true })), ["tea", "jam"]);
});

test("caches through a DataLoader of its own, and never through another request's batch", async (t) => {
  const shop = await open(t);
  const load = async (ids) => {
    const rows = await shop.rows("select id, name from item where id = any($1)", [ids]);
    return ids.map((id) => rows.find((row) => row.id === id).name);
  };
  assert.deepEqual(await shop.warm(shop.cached(() => new DataLoader(load).loadMany([1, 2]))), ["tea", "jam"]);

  const joined = gate();
  const shared = new DataLoader(load, { cache: false, batchScheduleFn: (send) => joined.opened.then(send) });
  const page = shop.cached(async () => {
    const first = await shop.nameOf(1);
    joined.open();
    return [first, await shared.load(2)];
  });
  await shop.bypass(() => Promise.all([shared.load(3), page()]), /DataLoader/);
  await shop.rename(2, "honey");
  assert.deepEqual(await page(), ["tea", "honey"]);
});

test("does not cache that a request's loader found no row", async (t) => {
  const shop = await open(t);
  const body = async (loader) => [await shop.nameOf(1), await loader.load(9)];
  const page = shop.cached(body, { key: () => 0 });
  const request = async () => {
    const loader = new DataLoader((ids) => Promise.all(ids.map((id) => shop.nameOf(id))));
    await loader.load(9);
    await shop.refused(() => page(loader), /^/);
  };
  await shop.freshet.scope(request);
  await shop.freshet.scope(request);
});

test("caches after a promise of nothing that requests share", async (t) => {
  const shop = await open(t);
  const ready = shop.nameOf(2).then(() => undefined);
  const page = shop.cached(() => ready.then(() => shop.nameOf(1)));
  assert.equal(await shop.warm(() => shop.freshet.scope(page)), "tea");
});

async function tapped(t) {
  const shop = await open(t);
  const { url, commands } = await tap(t, shop.servers.port);
  const freshet = shop.client({ url });
  freshet.watch(shop.pool);
  const levels = () => commands.splice(0).map(([name, , level]) => (name === "FRESHET.MEMO" ? level : name));
  return { shop, freshet, commands, levels };
}

/** A cached function whose next computations last until `finish`, seen through a tap. */
async function slow(t, instead, options) {
  const shop = await open(t);
  const { url, commands } = await tap(t, shop.servers.port, instead);
  const freshet = shop.client({ url, ...options });
  freshet.watch(shop.pool);
  const [runs, release] = [[], gate()];
  const name = freshet.cached("name", async (id) => {
    if (id > 1 && !runs.includes(id) && runs.push(id)) await release.opened;
    return shop.nameOf(id);
  });
  await shop.warm(() => name(1), freshet);
  commands.length = 0;
  const sent = (command) => commands.filter(([first]) => first === `FRESHET.${command}`).length;
  const seen = (command, count) => eventually(() => assert.ok(sent(command) >= count));
  return { freshet, name, sent, seen, finish: release.open };
}

const onAwait = (text) => ([command]) => (command === "FRESHET.AWAIT" ? text : undefined);

test("waiters ask again only when the gateway tells them to", async (t) => {
  const { freshet, name, sent, seen, finish } = await slow(t);
  const { hits } = freshet.statistics;
  const both = Promise.all([name(2), name(2)]);
  await seen("AWAIT", 1);
  finish();
  assert.deepEqual(await both, ["jam", "jam"]);
  assert.equal(freshet.statistics.hits, hits + 1);
  assert.equal(sent("MEMO"), 2 + sent("AWAIT"));
});

test("waiters share one request, which holds up no other call and does not outlast `wait`", async (t) => {
  const { name, sent, seen, finish } = await slow(t, onAwait(""), { wait: 500, timeout: 2 ** 31 - 1 });
  const calls = Array.from({ length: 10 }, () => name(2));
  await seen("AWAIT", 1);
  assert.equal(await name(1), "tea");
  assert.equal(await Promise.race(calls), "jam");
  assert.equal(sent("AWAIT"), 1);
  finish();
  await Promise.all(calls);
});

test("waiters sleep past 16 values, and if the gateway will not wake them", async (t) => {
  const crowded = await slow(t, onAwait(""));
  const calls = Array.from({ length: 40 }, (_, place) => crowded.name(2 + (place % 20)));
  await crowded.seen("MEMO", 60);
  await crowded.seen("AWAIT", 16);
  assert.equal(crowded.sent("AWAIT"), 16);
  crowded.freshet.close();
  crowded.finish();
  await Promise.all(calls);

  const { freshet, name, seen, finish } = await slow(t, onAwait("UNKNOWN\r\n"));
  const { hits } = freshet.statistics;
  const both = Promise.all([name(2), name(2)]);
  await seen("MEMO", 5);
  finish();
  assert.deepEqual(await both, ["jam", "jam"]);
  assert.equal(freshet.statistics.hits, hits + 1);
});

test("asks for the level and the TTL that it was given", async (t) => {
  const { shop, freshet, commands } = await tapped(t);
  const position = await freshet.position();
  for (const [options, ...level] of [
    [{}, "LATEST"],
    [{ eventual: true }, "EVENTUAL"],
    [{ within: 5000 }, "WITHIN", "5000"],
    [{ after: () => position, ttl: 123_000 }, "AFTER", position],
  ]) {
    assert.equal(await shop.warm(freshet.cached(level[0], () => shop.nameOf(1), options), freshet), "tea");
    assert.deepEqual(commands.at(-1).slice(2, -2), level);
  }
  assert.equal(commands.findLast(([name]) => name === "FRESHET.STORE")[3], "123000");
});

test("a request takes one position when it first needs one, and another after it writes", async (t) => {
  const { shop, freshet, levels } = await tapped(t);
  const name = freshet.cached("name", shop.nameOf);
  await shop.warm(() => name(1), freshet);
  const [middleware, over] = [freshet.middleware(), gate()];
  let afterwards;
  const routes = {
    "/none": () => shop.nameOf(1),
    "/read": () => Promise.all([name(1), name(1)]).then(() => shop.nameOf(1)).then(() => name(1)),
    "/write": () => name(1).then(() => shop.rename(2, "honey", shop.pool)).then(() => name(1)),
    "/linger": () => name(1).then(() => void (afterwards = over.opened.then(() => name(1)))),
  };
  const server = createServer((request, response) =>
    middleware(request, response, () => routes[request.url]().then(() => response.end()))).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const visit = (path) => fetch(`http://127.0.0.1:${server.address().port}${path}`).then(levels);
  levels();
  assert.deepEqual(await visit("/none"), []);
  assert.deepEqual(await visit("/read"), ["FRESHET.POSITION", "AFTER", "AFTER", "AFTER"]);
  assert.deepEqual(await visit("/write"), ["FRESHET.POSITION", "AFTER", "FRESHET.POSITION", "AFTER"]);
  await visit("/linger");
  over.open();
  await afterwards;
  assert.deepEqual(levels(), ["LATEST"]);
});

test("just runs while the gateway is frozen or down, and then hits again", async (t) => {
  const shop = await open(t, { timeout: 1500 });
  const name = shop.cached(shop.nameOf);
  const recovered = () => eventually(() => shop.hit(() => name(1)));
  await shop.warm(() => name(1));
  await shop.servers.freezeGateway();
  await shop.rename(1, "mate");
  assert.equal(await shop.bypass(() => name(1), /no reply within 1500 ms/), "mate");
  const local = shop.cached(() => "no wait");
  assert.equal(await Promise.race([local(), new Promise(setImmediate)]), "no wait");
  shop.servers.gateway.kill("SIGCONT");
  assert.equal(await recovered(), "mate");

  const [started, killed] = [gate(), gate()];
  const interrupted = shop.cached(() => (started.open(), killed.opened.then(() => shop.nameOf(1))))();
  await started.opened;
  shop.servers.gateway.kill("SIGKILL");
  await once(shop.servers.gateway, "exit");
  killed.open();
  assert.equal(await interrupted, "mate");
  await shop.rename(1, "cocoa");
  assert.equal(await shop.bypass(() => shop.freshet.scope(() => name(1)), /unavailable/), "cocoa");
  await shop.servers.startGateway();
  assert.equal(await recovered(), "cocoa");
});
