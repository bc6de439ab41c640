"""One run tests one database, which --database names, since Django can be set up only once in a process."""

import contextlib
import logging
import os
import tempfile
import uuid
from pathlib import Path

import django
import pytest
import servers
from django.conf import settings
from relay import Relay
from runs import ran

DATABASES = {"postgres": servers.Postgres, "mariadb": servers.MariaDB, "mysql": servers.MySQL}


def pytest_addoption(parser):
    parser.addoption("--database", choices=DATABASES, default="postgres")


def pytest_configure(config):
    config.addinivalue_line("markers", "postgres: only for PostgreSQL")
    config.addinivalue_line("markers", "mysql: only for MySQL and MariaDB")
    config.addinivalue_line("markers", "once: only in the first run, with PostgreSQL and recent libraries")
    is_postgres = config.getoption("database") == "postgres"
    if config.getoption("database") == "mariadb":
        # Where there is PyMySQL, mysqlclient is a build that can log in only to MySQL.
        with contextlib.suppress(ImportError):
            import pymysql

            pymysql.install_as_MySQLdb()
    database = {
        "ENGINE": f"django.db.backends.{'postgresql' if is_postgres else 'mysql'}",
        "HOST": "127.0.0.1",
        "USER": DATABASES[config.getoption("database")].user,
        "NAME": "shop",
    }
    repeatable = {"OPTIONS": {"isolation_level": "repeatable read"}}
    if is_postgres:
        repeatable = {"OPTIONS": {"options": r"-c default_transaction_isolation=repeatable\ read"}}
    settings.configure(
        INSTALLED_APPS=["freshet.django", "library"],
        FRESHET={"URL": None},
        DATABASES={"default": database, "other": database | {"NAME": "other"}, "repeatable": database | repeatable},
        ALLOWED_HOSTS=["*"],
        SECRET_KEY="test",
        USE_TZ=True,
        TIME_ZONE="UTC",
    )
    django.setup()


def pytest_collection_modifyitems(config, items):
    foreign = "mysql" if config.getoption("database") == "postgres" else "postgres"
    items[:] = [item for item in items if not item.get_closest_marker(foreign)]


class World:
    def __init__(self, folder, database_class):
        self.folder = folder
        self.database = database_class(folder / "database")
        self.redis = servers.Redis(folder / "redis")
        self.freshet = servers.Freshet(folder / "freshet")
        self.is_postgres = database_class is servers.Postgres
        self.sql = self.database.sql

    def rename(self, name):
        self.sql(f"update author set name = '{name}' where id = 1")

    def warm(self, call):
        """Calls until the value is a hit, and gives it. Fails if it never is."""
        for _ in range(5):
            before = len(ran)
            value = call()
            if len(ran) == before:
                return value
            self.freshet.sync()
        raise AssertionError("It is never a hit")

    def never_cached(self, call):
        """Checks that each call runs, even once its queries are tracked. Gives the last value."""
        for attempt in range(4):
            before = len(ran)
            value = call()
            assert len(ran) > before, "It was a hit"
            if attempt == 0:
                self.freshet.sync()
        return value


@pytest.fixture(scope="session")
def started(request):
    if "FRESHET_BIN" not in os.environ:
        pytest.exit("Set FRESHET_BIN to the path of the freshet program.", returncode=2)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        os.chmod(folder, 0o755)
        world = World(Path(folder), DATABASES[request.config.getoption("database")])
        for server in (world.database, world.redis, world.freshet):
            stack.callback(server.stop)
        world.database.start()
        world.redis.start()
        world.freshet.start(world.database, world.redis)
        for options in settings.DATABASES.values():
            options["PORT"] = world.database.port
        yield world


@pytest.fixture
def world(started, caplog):
    """The rows as they were at first, and nothing cached. Django is pointed at the gateway, through `world.relay`."""
    from django.db import connections
    from django.test import override_settings

    from freshet import _reasons

    started.sql(*servers.ROWS)
    started.relay = Relay(started.freshet.port)
    # The deadlines are long so that a busy machine cannot turn a hit into a miss.
    started.settings = {"URL": started.relay.url, "VERSION": uuid.uuid4().hex, "TIMEOUT": 30, "WAIT": 30}
    started.configured = lambda **more: override_settings(FRESHET=started.settings | more)
    started.warnings = lambda: "\n".join(each.getMessage() for each in caplog.records if each.levelname == "WARNING")
    caplog.set_level(logging.DEBUG, "freshet")
    _reasons._warned.clear()
    ran.clear()
    with started.configured():
        yield started
    connections.close_all()
    started.relay.close()
