"""Throwaway PostgreSQL, Redis and Freshet, on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
Process = subprocess.Popen[bytes]


class SetupError(Exception):
    """A program is missing or failed. The message is for the user."""


def exit_on_signals() -> None:
    """Makes these signals unwind the stack, which stops the servers. A second signal does not interrupt that."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def leave(number: int, _: object) -> None:
        for other in numbers:
            signal.signal(other, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in numbers:
        signal.signal(number, leave)


def program(name: str) -> str:
    # Debian keeps PostgreSQL's server programs off the PATH.
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join([*debian, *os.get_exec_path()])):
        return found
    raise SetupError(f"{name} is not installed. Run scripts/deps --demo.")


def freshet_program() -> str:
    if named := os.environ.get("FRESHET_BIN"):
        if found := shutil.which(named):
            return found
        raise SetupError(f"FRESHET_BIN is {named}, which is not a program. Correct it, or unset it.")
    if found := shutil.which(HERE.parents[1] / "build/release/freshet") or shutil.which("freshet"):
        return str(found)
    raise SetupError("freshet was not found. Build it with scripts/demo --once, or name it in FRESHET_BIN.")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run(command: list[str], stdin: str = "", user: str | None = None) -> str:
    """Returns what the command prints."""
    done = subprocess.run(command, input=stdin, user=user, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SetupError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


@contextmanager
def server(command: list[str], is_ready: Callable[[], bool], user: str | None = None) -> Iterator[Process]:
    """Starts a server, waits until it is ready, and stops it on leaving."""
    with tempfile.TemporaryFile("a+") as log:
        # In a session of its own it does not get the terminal's Ctrl-C, so the servers stop in the right order.
        process = subprocess.Popen(command, user=user, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise SetupError(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.02)
            yield process
        finally:
            # At SIGTERM, PostgreSQL would wait for every psql to leave.
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def scratch_folder() -> AbstractContextManager[str]:
    return tempfile.TemporaryDirectory(prefix="freshet-shop-")


@dataclass(frozen=True)
class Postgres:
    pid: int
    port: int

    def url(self, database: str = "shop") -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, script: str, database: str = "shop") -> str:
        return run([program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database)], script)


@contextmanager
def start_postgres() -> Iterator[Postgres]:
    """Its database `shop` is empty."""
    port = free_port()
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with scratch_folder() as folder:
        if user:
            shutil.chown(folder, user)
        run([program("initdb"), folder, "--no-sync", "--no-locale", "-EUTF8", "-Upostgres", "-Atrust"], user=user)
        command = [program("postgres"), "-D", folder, f"--port={port}", "--listen_addresses=127.0.0.1"]
        command += ["--unix_socket_directories=", "--fsync=off", "--timezone=UTC"]
        command += ["--wal_level=logical", "--max_slot_wal_keep_size=1GB"]
        check = [program("pg_isready"), "-q", "-h127.0.0.1", f"-p{port}", "-Upostgres"]
        with server(command, lambda: subprocess.call(check) == 0, user) as process:
            postgres = Postgres(process.pid, port)
            postgres.execute("create database shop", "postgres")
            yield postgres


@dataclass(frozen=True)
class Redis:
    pid: int
    url: str


@contextmanager
def start_redis() -> Iterator[Redis]:
    port = free_port()
    with scratch_folder() as folder:
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--dir", folder, "--save", ""]
        with server(command, lambda: is_listening(port)) as process:
            yield Redis(process.pid, f"redis://127.0.0.1:{port}")


@dataclass(frozen=True)
class Freshet:
    pid: int
    url: str
    config: str

    def sync(self) -> None:
        """Waits until Freshet has applied every commit, and tracks every shape of query that it has seen."""
        run([freshet_program(), "sync", "-c", self.config])


@contextmanager
def start_freshet(postgres: Postgres, redis: Redis, rules: str = "") -> Iterator[Freshet]:
    """Runs Freshet with the shop's freshet.toml, and any further rules."""
    port = free_port()
    settings = (HERE / "freshet.toml").read_text().format(database=postgres.url(), redis=redis.url, port=port)
    with scratch_folder() as folder:
        config = f"{folder}/freshet.toml"
        Path(config).write_text(settings + rules)
        run([freshet_program(), "setup", "-c", config])
        with server([freshet_program(), "run", "-c", config], lambda: is_listening(port)) as process:
            freshet = Freshet(process.pid, f"redis://127.0.0.1:{port}", config)
            freshet.sync()
            yield freshet
