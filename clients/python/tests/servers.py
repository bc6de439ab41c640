"""Throwaway servers on free loopback ports."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import psycopg2
import redis

SCHEMA = [
    "create table author (id int primary key, name varchar(50) not null)",
    "create table book (id int primary key, author_id int not null, title varchar(50) not null)",
    "create index book_author on book (author_id)",
]
ROWS = [
    "delete from book",
    "delete from author",
    "insert into author values (1, 'Ann'), (2, 'Bo')",
    "insert into book values (1, 1, 'One'), (2, 1, 'Two'), (3, 2, 'Three')",
]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def until(attempt, what):
    deadline = time.monotonic() + 60
    while True:
        try:
            if result := attempt():
                return result
            problem = None
        except Exception as error:
            problem = error
        assert time.monotonic() < deadline, f"{what} did not happen: {problem}"
        time.sleep(0.02)


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Server:
    stop_signal = signal.SIGKILL

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.port = free_port()
        self.process = None

    def launch(self, *command, **options):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, **options)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class Database(Server):
    def sql(self, *statements):
        """Runs them as someone outside the application, and gives the last one's rows."""
        with self.console.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None


class Postgres(Database):
    stop_signal = signal.SIGQUIT
    user = "postgres"

    def __init__(self, folder):
        super().__init__(folder)
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
        self.programs = Path(os.environ.get("FRESHET_POSTGRES_BIN") or Path(found[-1]).parent)
        self.owner = {"cwd": self.folder}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.owner["user"] = "nobody"

    def serve(self):
        settings = ["listen_addresses=127.0.0.1", "wal_level=logical", "fsync=off", "max_slot_wal_keep_size=1GB"]
        flags = [f"--{setting}" for setting in settings]
        self.launch(self.programs / "postgres", "-D", "data", "-p", self.port, "-k", "", *flags, **self.owner)
        self.console = until(lambda: self.connect("postgres"), "PostgreSQL's start")

    def start_as_replica_of(self, primary):
        """It is told of no primary, so it stays as far behind as the test needs."""
        run(self.programs / "pg_basebackup", "-d", primary.url, "-D", "data", "-N", "-c", "fast", **self.owner)
        (self.folder / "data/standby.signal").touch()
        self.serve()

    def start(self):
        run(self.programs / "initdb", "-N", "-D", "data", "-U", self.user, "-A", "trust", "-E", "UTF8", **self.owner)
        self.serve()
        self.sql("create database shop", "create database other", "create role clerk")
        for name in ("other", "shop"):
            self.console.close()
            self.console = self.connect(name)
            self.sql(*SCHEMA, *ROWS, "grant select on author, book to clerk")
        self.sql(
            "create schema tenant",
            "create table tenant.author as select 1 as id, 'Tenant'::varchar as name",
            "create function rename_ann() returns int language sql as "
            "$$ update author set name = 'Renamed' where id = 1 returning 1 $$",
        )
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/shop"

    def connect(self, name):
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user=self.user, dbname=name)
        connection.autocommit = True
        return connection


class MariaDB(Database):
    user = "root"

    def start(self):
        import MySQLdb

        flags = ["--no-defaults", f"--datadir={self.folder}/data", *(["--user=root"] if os.geteuid() == 0 else [])]
        program = self.initialize(flags)
        flags += [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={self.folder}/socket", "--server-id=1"]
        flags += ["--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL", "--sync-binlog=0"]
        self.launch(*program[:1], *flags, *program[1:], "--innodb-flush-log-at-trx-commit=0")
        self.console = until(
            lambda: MySQLdb.connect(host="127.0.0.1", port=self.port, user=self.user, autocommit=True), "The start"
        )
        for name in ("other", "shop"):
            self.sql(f"create database {name} character set utf8mb4", f"use {name}", *SCHEMA, *ROWS)
        self.sql(
            "create function rename_ann() returns int deterministic "
            "begin update author set name = 'Renamed' where id = 1; return 1; end"
        )
        self.url = f"mysql://root@127.0.0.1:{self.port}/shop"

    def initialize(self, flags):
        flags.append("--innodb-log-file-size=8M")
        run("mariadb-install-db", *flags, "--auth-root-authentication-method=normal", "--skip-test-db")
        return [shutil.which("mariadbd") or "/usr/sbin/mariadbd"]


class MySQL(MariaDB):
    def initialize(self, flags):
        program = Path(os.environ["FRESHET_MYSQL_BIN"]) / "mysqld"
        run(program, *flags, "--initialize-insecure")
        return [program, "--mysqlx=OFF"]


class Redis(Server):
    def start(self):
        program = os.environ.get("FRESHET_REDIS_SERVER") or "redis-server"
        self.launch(program, "--port", self.port, "--bind", "127.0.0.1", "--save", "", "--dir", self.folder)
        self.client = redis.Redis("127.0.0.1", self.port)
        until(self.client.ping, "Redis's start")


class Freshet(Server):
    def start(self, database, store, gateway_settings=""):
        self.program = os.environ["FRESHET_BIN"]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.config = self.folder / "freshet.toml"
        self.config.write_text(
            f'[source]\nurl = "{database.url}"\n[redis]\nurl = "redis://127.0.0.1:{store.port}"\n'
            f'[memo]\ntables = ["*"]\n[gateway]\nlisten = "127.0.0.1:{self.port}"\n{gateway_settings}'
        )
        run(self.program, "setup", "-c", self.config)
        self.resume()

    def resume(self):
        self.launch(self.program, "run", "-c", self.config)
        until(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None, "Freshet's start")
        self.sync()

    def sync(self):
        run(self.program, "sync", "-c", self.config)
