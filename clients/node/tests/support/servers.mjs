import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import pg from "pg";

export const run = promisify(execFile);

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Tries `attempt` until it no longer throws. */
export async function eventually(attempt) {
  for (const deadline = Date.now() + 60_000; ; await setTimeout(25)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function listening(port) {
  const socket = connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
}

function postgresProgram(name) {
  const debian = "/usr/lib/postgresql";
  const newest = existsSync(debian) && join(debian, `${Math.max(...readdirSync(debian))}`, "bin");
  return join(process.env.FRESHET_POSTGRES_BIN || newest || "", name);
}

/** Throwaway servers on free loopback ports: a database, Redis, and Freshet with `[memo]`. */
export class Servers {
  folder = mkdtempSync(join(tmpdir(), "freshet-node-"));
  config = join(this.folder, "freshet.toml");
  #children = [];

  constructor() {
    chmodSync(this.folder, 0o777);
    process.once("exit", () => this.#children.forEach((child) => child.kill("SIGKILL")));
  }

  #spawn(program, args, options = {}) {
    const child = spawn(program, args, { stdio: "ignore", cwd: this.folder, ...options });
    this.#children.push(child);
    return child;
  }

  // PostgreSQL refuses to run as root.
  #user = process.getuid() === 0 ? { uid: 65534, gid: 65534, cwd: this.folder } : {};

  async #servePostgres(data) {
    const port = await freePort();
    const settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "wal_level=logical", "fsync=off",
      "max_slot_wal_keep_size=1GB"].flatMap((setting) => ["-c", setting]);
    this.#spawn(postgresProgram("postgres"), ["-D", data, "-p", port, ...settings], this.#user).stopSignal = "SIGQUIT";
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    const pool = new pg.Pool({ connectionString: url });
    await eventually(() => pool.query("select 1"));
    await pool.end();
    return url;
  }

  async postgres() {
    const args = ["-N", "-D", "primary", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C"];
    await run(postgresProgram("initdb"), args, { cwd: this.folder, ...this.#user });
    this.databaseUrl = await this.#servePostgres("primary");
    this.admin = new pg.Pool({ connectionString: this.databaseUrl });
  }

  async replica() {
    const args = ["-d", this.databaseUrl, "-D", "replica", "-R", "-N", "-c", "fast"];
    await run(postgresProgram("pg_basebackup"), args, { cwd: this.folder, ...this.#user });
    return this.#servePostgres("replica");
  }

  /** MySQL from the folder `bin`, or else the system's MariaDB. */
  async mysql(bin) {
    const port = await freePort();
    const common = ["--no-defaults", `--datadir=${this.folder}/data`, `--user=${userInfo().username}`,
      "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0"];
    const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
    if (bin) await run(join(bin, "mysqld"), [...common, "--initialize-insecure"]);
    else await run("mariadb-install-db", [...common, "--auth-root-authentication-method=normal", "--skip-test-db"]);
    this.#spawn(bin ? join(bin, "mysqld") : "mariadbd", [...common, `--port=${port}`, "--bind-address=127.0.0.1",
      `--socket=${this.folder}/socket`, "--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
      "--server-id=1", "--sync-binlog=0", "--loose-mysqlx=OFF"], { env });
    const first = await eventually(() => mysql.createConnection(`mysql://root@127.0.0.1:${port}`));
    await first.query("create database shop");
    await first.end();
    this.databaseUrl = `mysql://root@127.0.0.1:${port}/shop`;
    this.admin = mysql.createPool(this.databaseUrl);
  }

  async freshet({ redisArguments = [], login = "", database = 0, gateway = "" } = {}) {
    const redis = await freePort();
    this.#spawn(process.env.FRESHET_REDIS_SERVER || "redis-server",
      ["--port", redis, "--bind", "127.0.0.1", "--save", "", ...redisArguments]);
    await eventually(() => listening(redis));
    this.port = await freePort();
    this.url = `redis://${login}127.0.0.1:${this.port}/${database}`;
    writeFileSync(this.config, `[source]\nurl = "${this.databaseUrl}"\n[memo]\ntables = ["*"]\n` +
      `[redis]\nurl = "redis://${login}127.0.0.1:${redis}/${database}"\n` +
      `[gateway]\nlisten = "127.0.0.1:${this.port}"\n${gateway}`);
    await run(process.env.FRESHET_BIN, ["setup", "-c", this.config]);
    await this.startGateway();
  }

  async startGateway() {
    this.gateway = this.#spawn(process.env.FRESHET_BIN, ["run", "-c", this.config]);
    await eventually(() => listening(this.port));
    await eventually(() => this.sync());
  }

  /** A signal only asks, so this waits until every thread has stopped. */
  async freezeGateway() {
    const tasks = `/proc/${this.gateway.pid}/task`;
    this.gateway.kill("SIGSTOP");
    await eventually(() => {
      for (const task of readdirSync(tasks)) assert.match(readFileSync(`${tasks}/${task}/status`, "utf8"), /State:\sT/);
    });
  }

  sync() {
    return run(process.env.FRESHET_BIN, ["sync", "-c", this.config]);
  }

  async stop() {
    await this.admin?.end();
    for (const child of this.#children.reverse()) {
      if (child.kill(child.stopSignal ?? "SIGKILL")) await once(child, "exit");
    }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
