// cache-manager refreshes a value ahead of its expiry, with a SET that follows a hit.
import assert from "node:assert/strict";
import process from "node:process";

import { createKeyv } from "@keyv/redis";
import { createCache } from "cache-manager";
import { createClient } from "redis";

const cache = createCache({ stores: [createKeyv(`redis://127.0.0.1:${process.env.GATEWAY_PORT}`)] });
let loads = 0;
let onRefresh;
cache.on("refresh", () => onRefresh());
const read = () => cache.wrap(":1:item:1", async () => ++loads, { ttl: 900_000, refreshThreshold: 9_000_000 });

assert.equal(await read(), 1);
for (let cached = 1; cached <= 20; ++cached) {
  const refreshed = new Promise((resolve) => (onRefresh = resolve));
  assert.equal(await read(), cached);
  await refreshed;
}
// The manual gives this key and this envelope for an audit.
const plain = await createClient({ socket: { port: Number(process.env.GATEWAY_PORT) } }).connect();
assert.deepEqual(Object.keys(JSON.parse(await plain.get(":1:item:1"))), ["value", "expires"]);
await Promise.all([cache.disconnect(), plain.close()]);
