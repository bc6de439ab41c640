import assert from "node:assert/strict";
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { freePort, run } from "./support/servers.mjs";
import { postgres, useServers } from "./support/shop.mjs";

const open = useServers(postgres);
const source = fileURLToPath(new URL("..", import.meta.url));

// It never closes its Freshet, and must end all the same.
const program = `
const [url, database, timeout] = process.argv.slice(2);
const freshet = new Freshet({ url, timeout: Number(timeout) });
const pool = freshet.watch(new pg.Pool({ connectionString: database }));
const name = freshet.cached("name", async (id) => (await pool.query("select name from item where id = $1", [id])).rows);
name(1).then(([row]) => console.log(row.name, freshet.statistics.hits)).then(() => pool.end());`;

const typed = `
import { Freshet } from "freshet";
const page = new Freshet({ url: "" }).cached("page", async (id: number) => ({ id }), { key: (id) => id + 1 });
export const value: { id: number } = await page(1);
// @ts-expect-error
await page("1");`;

/** A repository that holds the client where Freshet's does, as it is in this checkout. */
async function repository(folder) {
  const filter = (path) => !["node_modules", "dist"].includes(basename(path));
  cpSync(source, join(folder, "clients/node"), { recursive: true, filter });
  const git = (...args) => run("git", ["-c", "user.name=test", "-c", "user.email=", ...args], { cwd: folder });
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "-m", "Add the client");
  return git;
}

const ways = {
  async archive(folder) {
    const cwd = join(folder, "clients/node");
    symlinkSync(join(source, "node_modules"), join(cwd, "node_modules"));
    const { stdout } = await run("npm", ["pack", "--silent"], { cwd });
    return join(cwd, stdout.trim());
  },
  async git(folder, git) {
    await git("subtree", "split", "--prefix=clients/node", "--branch=node-client");
    return `git+file://${folder}#node-client`;
  },
};

for (const [way, make] of Object.entries(ways)) {
  test(`installs from ${way}, and runs from ESM and CommonJS`, async (t) => {
    const shop = await open(t);
    const { folder, url, databaseUrl } = shop.servers;
    const [checkout, cwd] = [join(folder, `${way}-checkout`), join(folder, `${way}-app`)];
    const specifier = await make(checkout, await repository(checkout));
    mkdirSync(cwd);
    writeFileSync(join(cwd, "package.json"), "{}");
    writeFileSync(join(cwd, "app.mjs"), `import { Freshet } from "freshet"; import pg from "pg"; ${program}`);
    writeFileSync(join(cwd, "app.cjs"), `const { Freshet } = require("freshet"), pg = require("pg"); ${program}`);
    writeFileSync(join(cwd, "typed.mts"), typed);
    await run("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", specifier, "pg@8"], { cwd });

    const start = (file, gateway = url, timeout = 30_000) =>
      run(process.execPath, [file, gateway, databaseUrl, timeout], { cwd });
    await start("app.mjs");
    await shop.servers.sync();
    await shop.rename(1, way);
    assert.equal((await start("app.mjs")).stdout, `${way} 0\n`);
    assert.equal((await start("app.cjs")).stdout, `${way} 1\n`);
    const alone = await start("app.cjs", `redis://127.0.0.1:${await freePort()}`);
    assert.equal(alone.stdout, `${way} 0\n`);
    assert.match(alone.stderr, /FreshetWarning: name ran uncached: the gateway is unavailable/);
    await shop.servers.freezeGateway();
    const impatient = await start("app.cjs", url, 200).finally(() => shop.servers.gateway.kill("SIGCONT"));
    assert.equal(impatient.stdout, `${way} 0\n`);
    await run(join(source, "node_modules/.bin/tsc"), ["--noEmit", "--strict", "--skipLibCheck", "--target", "es2022",
      "--module", "node16", "--typeRoots", join(source, "node_modules/@types"), "--types", "node", "typed.mts"],
    { cwd });
  });
}
