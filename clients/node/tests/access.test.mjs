import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { run } from "./support/servers.mjs";
import { postgres, useServers } from "./support/shop.mjs";

let ca;
const open = useServers(postgres, async ({ folder }) => {
  await run("openssl", ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
    "-subj", "/CN=gateway", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"],
  { cwd: folder });
  ca = readFileSync(`${folder}/cert.pem`);
  return {
    redisArguments: ["--requirepass", "secret", "--user", "app", "on", ">p@ss/word", "~app:*", "+@all"],
    login: ":secret@",
    database: 2,
    gateway: 'tls_certificate = "cert.pem"\ntls_key = "key.pem"\n',
  };
});

async function connect(t, login, options) {
  const shop = await open(t);
  shop.freshet = shop.client({ url: `rediss://${login}@127.0.0.1:${shop.servers.port}/2`, ...options });
  shop.freshet.watch(shop.pool);
  return [shop, shop.cached(shop.nameOf)];
}

test("logs in over TLS, with a password or as a user, and selects the database", async (t) => {
  for (const login of [":secret", "app:p%40ss%2Fword"]) {
    const [shop, name] = await connect(t, login, { tls: { ca }, prefix: "app:" });
    assert.equal(await shop.warm(() => name(1)), "tea");
  }
});

for (const [title, login, trusted, reason] of [
  ["a certificate that it does not trust", ":secret", false, /self.signed/],
  ["a wrong password", ":hunter2", true, /WRONGPASS/],
  ["a name that the user may not read", "app:p%40ss%2Fword", true, /NOPERM/],
]) {
  test(`just runs with ${title}, and says so once`, async (t) => {
    const [shop, name] = await connect(t, login, trusted ? { tls: { ca } } : {});
    assert.equal(await shop.bypass(() => name(1), reason), "tea");
    assert.equal(await shop.bypass(() => name(2), reason), "jam");
    assert.equal(shop.reasons.length, 1, shop.reasons.join("\n"));
    assert.doesNotMatch(shop.reasons[0], /secret|hunter2|p@ss/);
  });
}
