import contextlib
import contextvars
import functools

import pytest
from mapped import Author, Book, cache_for, drivers, url_of
from runs import is_hit, run
from sqlalchemy import create_engine, event, func, select, text, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from freshet.sqlalchemy import Cache, one_position

LOUD = func.upper(Author.name).label("loud")


class App:
    def __init__(self, world, driver):
        self.url = url_of(world, driver)
        self.engine = create_engine(self.url)
        self.cache = cache_for(world, self.engine)
        self.cached = self.cache.cached
        self.ann = self.cached()(lambda session: run(session.get(Author, 1).name))

    def anew(self, function):
        """Gives a call of the function in a session of its own."""

        def call():
            with Session(self.engine) as session:
                return function(session)

        return call


@pytest.fixture
def app(world, request):
    app = App(world, getattr(request, "param", "postgresql+psycopg2" if world.is_postgres else "mysql+mysqldb"))
    yield app
    app.engine.dispose()


@pytest.mark.parametrize(
    "app", drivers("postgresql+psycopg2", "postgresql+psycopg", "mysql+mysqldb", "mysql+pymysql"), indirect=True
)
def test_a_value_is_kept_until_a_row_changes(world, app):
    @app.cached()
    def page(session, ids, title):
        books = session.scalars(select(Book).where(Book.id.in_(ids), Book.title != title).order_by(Book.id))
        return run([(book.title, book.author.name) for book in books.all()])

    call = app.anew(lambda session: page(session, [1, 2], "Two"))
    assert world.warm(call) == [("One", "Ann")]
    world.sql("update author set name = 'Bob' where id = 2", "update book set title = 'Tres' where id = 3")
    assert is_hit(call)
    world.rename("Anna")
    assert call() == [("One", "Anna")]
    assert not world.warnings()


def test_rows_can_still_be_read_by_their_columns(world, app):
    table = Author.__table__

    @app.cached()
    def rows(session):
        plain = session.execute(select(table).where(table.c.id == 1)).one()
        return run((plain, session.execute(select(Author.name, LOUD).where(Author.id == 1)).mappings().one()))

    row, mapping = world.warm(app.anew(rows))
    assert (row, row.name, row._mapping[table.c.name], row._asdict()["id"]) == ((1, "Ann"), "Ann", "Ann", 1)
    assert (mapping[Author.name], mapping[LOUD], dict(mapping)) == ("Ann", "ANN", {"name": "Ann", "loud": "ANN"})
    assert Author.name in mapping
    assert Book.title not in mapping
    with pytest.raises(KeyError):
        mapping[Book.title]


def test_a_call_does_not_wait_for_the_connection_that_its_caller_holds(world, app):
    engine = create_engine(app.url, pool_size=1, max_overflow=0, pool_timeout=3600)
    event.listen(engine, "checkout", lambda *_: None)
    cache = cache_for(world, engine)
    with engine.connect() as connection:

        @cache.cached(key=lambda _: 1)
        def name(query):
            return query()

        for _ in range(2):
            connection.scalar(select(1))
            connection.rollback()
            assert name(functools.partial(connection.scalar, select(Author.name).where(Author.id == 1))) == "Ann"
    engine.dispose()


def test_a_hit_takes_no_connection(world, app):
    world.warm(app.anew(app.ann))
    with Session(app.engine) as session:
        assert is_hit(lambda: app.ann(session))
        assert not session.in_transaction()
        assert app.engine.pool.checkedout() == 0


def test_a_function_may_open_its_own_session_and_return_detached_objects(world, app):
    make_session = sessionmaker(app.engine)

    @app.cached()
    def author():
        with make_session() as session:
            return run(session.get(Author, 1))

    assert world.warm(author).name == "Ann"
    world.rename("Anna")
    assert author().name == "Anna"


def test_a_connection_and_a_repository_are_arguments_like_a_session(world, app):
    class Authors:
        def __init__(self, connection):
            self.connection = connection

        @app.cached()
        def count(self):
            return run(self.connection.execute(select(func.count()).select_from(Author)).one())

    def call():
        with app.engine.connect() as connection:
            return Authors(connection).count()

    assert world.warm(call) == (2,)
    with app.engine.connect() as connection:
        contextvars.Context().run(connection.execute, text("insert into author values (3, 'Cy')"))
        assert Authors(connection).count() == (3,)


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (lambda session: [session.get(Book, 1)], "a Book that is in a session"),
        (lambda session: session.scalars(select(Book.id)), "which runs later"),
        (lambda session: (session.get(Book, 1).id, session.query(Book)), "has not been read"),
        (lambda session: (session.get(Book, 1).id, session.add(Author(id=5, name=""))), "leaves changes"),
        (lambda session: session.execute(update(Book).values(title="")).rowcount, "it writes"),
        (lambda session: session.get(Book, 1, with_for_update=True).id, "locks rows"),
    ],
)
def test_what_a_hit_cannot_replace_always_runs(world, app, result, reason):
    world.never_cached(app.anew(app.cached()(lambda session: run(result(session)))))
    assert reason in world.warnings()


def test_a_mapped_argument_is_refused(world, app):
    function = app.cached(key=lambda book: book.id)(lambda book: run(book.author.name))
    world.never_cached(app.anew(lambda session: function(session.get(Book, 1))))
    assert "Pass its id" in world.warnings()


@pytest.mark.parametrize(
    "read",
    [
        lambda session: (session.get(Book, 1).id, session.get(Author, 1).name)[1],
        lambda session: session.get(Book, 1).author.name,
        lambda session: session.scalars(select(Author).where(Author.id == 1)).one().name,
    ],
)
def test_what_the_identity_map_remembers_is_never_stored(world, app, read):
    function = app.cached()(lambda session: run(read(session)))
    world.warm(app.anew(function))
    with Session(app.engine, expire_on_commit=False) as session:
        held = session.get(Author, 1)
        session.commit()
        world.rename("Anna")
        assert function(session) == held.name == "Ann"
    assert app.anew(function)() == "Anna"
    assert "loaded before the call" in world.warnings()


def test_unrelated_and_expired_objects_in_the_session_do_no_harm(world, app):
    with Session(app.engine) as session:
        held = [session.get(Author, 1), session.get(Book, 1)]

        def call():
            session.commit()
            return app.ann(session)

        assert world.warm(call) == "Ann"
        world.rename("Anna")
        assert call() == held[0].name == "Anna"


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("passed", [False, True])
def test_pending_and_flushed_changes_bypass_the_cache(world, app, flush, passed):
    global ambient
    ambient = scoped_session(sessionmaker(app.engine))
    count = app.cached()(lambda session: run((session or ambient).scalar(select(func.count(Author.id)))))

    def call():
        try:
            return count(ambient() if passed else None)
        finally:
            ambient.remove()

    assert world.warm(call) == 2
    ambient.add(Author(id=3, name="Cy"))
    if flush:
        ambient.flush()
    assert call() == 3
    assert is_hit(call)
    assert call() == 2


def test_a_changed_attribute_bypasses_the_cache(world, app):
    world.warm(app.anew(app.ann))
    with Session(app.engine, expire_on_commit=False) as session:
        author = session.get(Author, 1)
        session.commit()
        author.name = "Pending"
        assert app.ann(session) == "Pending"


def test_a_write_in_another_context_of_the_request_bypasses_the_cache(world, app):
    global ambient
    ambient = Session(app.engine)
    name = app.cached()(lambda: run(ambient.scalar(select(Author.name).where(Author.id == 1))))
    world.warm(lambda: (name(), ambient.close()))
    with one_position(), ambient:
        contextvars.copy_context().run(ambient.execute, update(Author).values(name="Renamed"))
        assert name() == "Renamed"


def test_repeatable_read_caches_but_not_from_an_older_snapshot(world, app):
    repeatable = app.engine.execution_options(isolation_level="REPEATABLE READ")
    between = []

    @app.cached(key=lambda session: ())
    def function(session):
        name = session.get(Author, 1).name
        while between:
            between.pop()()
        return run((name, session.get(Book, 1).title))

    def call():
        with Session(repeatable) as session:
            return function(session)

    assert world.warm(call) == ("Ann", "One")
    with Session(repeatable) as session:
        session.execute(select(Book.id)).all()
        world.rename("Anna")
        assert function(session) == ("Ann", "One")
    between.append(lambda: (world.sql("update book set title = 'Uno' where id = 1"), world.freshet.sync()))
    assert call() == ("Anna", "One")
    assert call() == ("Anna", "Uno")


def test_nested_calls_share_a_snapshot(world, app):
    title = app.cached()(lambda session: run(session.get(Book, 1).title))
    ann = app.ann
    page = app.anew(app.cached()(lambda session: run((ann(session), title(session)))))
    assert world.warm(page) == ("Ann", "One")
    world.sql("update book set title = 'Uno' where id = 1")
    assert page() == ("Ann", "Uno")


def test_a_fallback_for_a_failed_query_is_not_cached(world, app):
    @app.cached()
    def function(session):
        run(session.get(Author, 1))
        with contextlib.suppress(DBAPIError):
            session.execute(text("select (select id from book where author_id = 1) from author where id = 1"))

    world.never_cached(app.anew(function))
    assert "a query of it failed" in world.warnings()


def test_a_session_of_another_engine_gets_its_own_rows(world, app):
    world.rename("Anna")
    world.warm(app.anew(app.ann))
    other = create_engine(app.url.replace("/shop", "/other"))
    with Session(other) as session:
        assert world.never_cached(lambda: app.ann(session)) == "Ann"
    other.dispose()
    assert "another database alias, engine" in world.warnings()


@pytest.mark.postgres
def test_tenants_are_kept_apart(world, app):
    world.warm(app.anew(app.ann))
    with Session(app.engine.execution_options(schema_translate_map={None: "tenant"})) as session:
        assert app.ann(session) == "Tenant"
    with Session(app.engine) as session:
        session.execute(text("set local search_path = tenant"))
        assert app.ann(session) == "Tenant"
        session.rollback()
        assert is_hit(lambda: app.ann(session))

    @event.listens_for(app.engine, "checkout")
    def choose_tenant(raw, *_):
        raw.cursor().execute("set search_path = tenant")
        raw.commit()

    assert app.anew(app.ann)() == "Tenant"


def test_one_position_serves_until_a_commit(world, app):
    call = app.anew(app.ann)
    world.warm(call)
    with one_position():
        assert call() == call() == "Ann"
        assert len(world.relay.sent("POSITION")) == 1
        with app.engine.begin() as connection:
            connection.execute(update(Author).values(name="Renamed"))
        assert call() == "Renamed"
        with app.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(update(Author).values(name="Again"))
            assert call() == "Again"


@pytest.mark.once
def test_an_engine_that_cannot_be_followed_is_refused():
    with pytest.raises(ValueError, match=r"cannot follow sqlite\+pysqlite"):
        Cache(create_engine("sqlite://"), "redis://127.0.0.1:1")
    with pytest.raises(TypeError, match="takes an Engine"):
        Cache("postgresql://", None)
    assert Cache(create_engine("sqlite://"), None).cached()(lambda: 7)() == 7
