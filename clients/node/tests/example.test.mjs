import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, chmodSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { eventually, listening, run } from "./support/servers.mjs";

test("the example shop starts, hits, shows changes, and cleans up", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "freshet-node-"));
  chmodSync(folder, 0o755);
  const script = fileURLToPath(new URL("../../../examples/node-shop/run", import.meta.url));
  const shop = spawn(script, { stdio: ["ignore", "pipe", "inherit"], env: { ...process.env, TMPDIR: folder } });
  const exited = once(shop, "exit");
  t.after(async () => {
    shop.kill();
    await exited;
    rmSync(folder, { recursive: true });
  });
  let printed = "";
  for await (const line of createInterface(shop.stdout)) {
    printed += `${line}\n`;
    if (line.includes("Ctrl-C")) break;
  }
  const [address] = /http:\S+\d/.exec(printed);
  const [psql] = /psql .*/.exec(printed);
  const get = async (path) => (await fetch(address + path)).text();
  const hits = async () => JSON.parse(await get("/statistics")).hits;

  for (const path of ["/", "/products/1"]) {
    await eventually(async () => {
      const before = await hits();
      assert.match(await get(path), /Sencha.*6\.50/s);
      assert.equal(await hits(), before + 1);
    });
  }
  await run("sh", ["-c", psql]);
  for (const path of ["/", "/products/1"]) assert.match(await get(path), /Sencha.*7\.50/s);
  assert.match(await (await fetch(`${address}/products/1/buy`, { method: "POST" })).text(), /11 in stock/);
  assert.equal((await fetch(`${address}/products/99`)).status, 404);

  shop.kill();
  await exited;
  assert.deepEqual(readdirSync(folder).filter((name) => name.startsWith("node-shop")), []);
  for (const [, port] of printed.matchAll(/127\.0\.0\.1:(\d+)/g)) await assert.rejects(listening(port));
});
