"""Follows the transaction and the settings of one database connection, and announces its queries."""

import contextlib
import json
from typing import Any

from ._call import Call, current_call
from ._parameters import translate
from ._reasons import Bypass, Refusal
from ._scope import note_write
from ._statements import ANYTHING, Effect, effects_of

# The second column says whether the transaction has written, by whatever way.
_DESCRIBE_POSTGRES = """
    select json_build_object(
      'server', extract(epoch from pg_postmaster_start_time())::text, 'database', current_database(),
      'role', current_user, 'path', current_schemas(true), 'syntax', current_setting('standard_conforming_strings'),
      'settings', concat_ws(' ', current_setting('TimeZone'), current_setting('DateStyle'),
        current_setting('IntervalStyle'), current_setting('extra_float_digits'), current_setting('bytea_output'),
        current_setting('default_text_search_config')))::text,
      txid_current_if_assigned() is not null"""
_DESCRIBE_MYSQL = """
    select cast(json_object(
      'server', concat_ws(' ', @@server_id, @@hostname, @@port, @@datadir), 'database', database(),
      'role', concat_ws(' ', current_user(), current_role()), 'syntax', @@sql_mode,
      'settings', concat_ws(' ', @@time_zone, @@collation_connection, @@lc_time_names, @@sql_select_limit,
        @@group_concat_max_len)) as char),
      false"""
# Neither takes a snapshot.
_ISOLATION_POSTGRES = "show transaction_isolation"
_ISOLATION_MYSQL = "show session variables where variable_name in ('transaction_isolation', 'tx_isolation')"

_READS = Effect.READS
_NOT_IN_A_FUNCTION = Effect.ALTERS | Effect.BEGINS | Effect.ENDS
_OLDER_SNAPSHOT = "its transaction has a snapshot from before the call"


class Usual:
    """What a source's connections are like until a statement alters them, so that a hit needs none."""

    def __init__(self) -> None:
        self.text: str | None = None
        self.isolation: dict[object, str] = {}
        #: Sessions are altered in some way that is not seen, so each call must ask for its own.
        self.varies = False

    def learn(self, text: str) -> None:
        if self.text is not None and self.text != text:
            old, new = (json.loads(each) | {"server": None} for each in (self.text, text))
            self.varies = self.varies or old != new
        self.text = text


class Session:
    """The state of one physical connection. `raw` is always that connection, with the interface of PEP 249.

    Like the connection, it serves one thread at a time.
    """

    def __init__(self, is_postgres: bool) -> None:
        self.is_postgres = is_postgres
        self.altered = False
        self.written = False
        #: What the framework or driver was told about isolation, which it may apply without a visible statement
        self.isolation_option: object = None
        self._text: str | None = None
        self._isolation: dict[object, str] = {}
        self._has_temporary = False
        self._altered_in_transaction = False
        self._begun_by_statement = False
        self._isolated_by_statement = False
        self._queried = False
        self._snapshot_known_to: frozenset[int] = frozenset()
        self._described_for = -1

    def describe(self, raw: Any, usual: Usual, may_query: bool = True) -> str:
        """Gives the session's text for a call that begins now, or raises Refusal if it may not use the cache."""
        in_transaction = self._in_transaction(raw)
        self._check_transaction(in_transaction)
        text = self._known_text(usual)
        key = (self.isolation_option, in_transaction)
        isolation = self._isolation.get(key) or (None if self.altered else usual.isolation.get(key))
        if not may_query and (text is None or (in_transaction and isolation is None)):
            raise Bypass("another task's transaction is open around it")
        if text is None:
            text = self._read_text(raw, usual, in_transaction)
        if in_transaction:
            isolation = isolation or self._read_isolation(raw, usual, in_transaction)
            if self._keeps_snapshot(isolation, in_transaction) and self._queried:
                raise Bypass(_OLDER_SNAPSHOT)
        return text

    def describe_idle(self, raw: Any, usual: Usual) -> str:
        """The same, where the framework has no transaction. The driver is left without one too."""
        self.end_transaction()
        self._check_transaction(in_transaction=False)
        if text := self._known_text(usual):
            return text
        try:
            return self._read_text(raw, usual, in_transaction=False)
        finally:
            with contextlib.suppress(Exception):
                raw.rollback()

    def before(self, raw: Any, origin: object, sql: object, values: object, numbered: bool = False) -> Effect:
        """To be called just before a statement is sent. It raises nothing. `origin` is for `Source.serves`."""
        text = _as_text(sql, raw)
        effects = ANYTHING if text is None else effects_of(text, self.is_postgres)
        tracked = False
        if (call := current_call()) and effects and not call.is_spoiled:
            try:
                tracked = self._announce(raw, call, origin, effects, (text or "", values, numbered))
            except Refusal as refusal:
                call.spoil(refusal)
        if effects is not _READS and Effect.CALLS in effects and not tracked:
            effects |= ANYTHING
        self._apply(raw, effects)
        return effects

    def after(self, effects: Effect) -> None:
        if effects is _READS:
            return
        if Effect.ENDS in effects:
            self.end_transaction()
        if effects & (Effect.WRITES | Effect.ENDS):
            note_write()

    def failed(self, raw: Any) -> None:
        # PostgreSQL refuses all further queries of the transaction, and a hit must not hide that.
        self.written = self.written or self._in_transaction(raw)
        note_write()

    def end_transaction(self) -> None:
        if self._altered_in_transaction:
            self._forget_settings()
        self.written = self._queried = self._begun_by_statement = False
        self._altered_in_transaction = self._isolated_by_statement = False
        self._snapshot_known_to = frozenset()

    def _apply(self, raw: Any, effects: Effect) -> None:
        if effects is _READS:
            self._queried = self._queried or self._in_transaction(raw)
            return
        self._begun_by_statement |= Effect.BEGINS in effects
        self._isolated_by_statement |= Effect.ISOLATES in effects and not self.is_postgres
        self._has_temporary |= Effect.MAKES_TEMPORARY in effects and not self.is_postgres
        if self._in_transaction(raw):
            self._queried |= Effect.READS in effects
            self.written |= Effect.WRITES in effects
            self._altered_in_transaction |= Effect.ALTERS in effects
            # PostgreSQL can also be handed another transaction's snapshot.
            self._queried |= Effect.ISOLATES in effects and self.is_postgres
        if Effect.ALTERS in effects or (Effect.REWINDS in effects and self._altered_in_transaction):
            self.altered = True
            self._forget_settings()

    def _announce(self, raw: Any, call: Call, origin: object, effects: Effect, query: tuple[str, object, bool]) -> bool:
        source = call.source
        if not source.serves(origin):
            raise Refusal("it uses another database alias, engine or schema map than the one that it is cached for")
        if Effect.WRITES in effects:
            raise Refusal("it writes, or locks rows")
        if effects & _NOT_IN_A_FUNCTION:
            raise Refusal("it runs a statement such as SET or BEGIN. Run that before the call")
        if Effect.READS not in effects:
            return False
        in_transaction = self._in_transaction(raw)
        self._check_transaction(in_transaction)
        isolation = self._isolation.get((self.isolation_option, in_transaction))
        isolation = isolation or self._read_isolation(raw, source.usual, in_transaction)
        keeps_snapshot = self._keeps_snapshot(isolation, in_transaction)
        if keeps_snapshot and self._queried and call.serial not in self._snapshot_known_to:
            raise Bypass(_OLDER_SNAPSHOT)

        begins_snapshot = keeps_snapshot and not self._queried
        sql, parameters = translate(query[0], query[1], self.is_postgres, query[2])
        tracked = source.block(lambda: call.reads(sql, parameters, begins_snapshot))
        if begins_snapshot:
            self._snapshot_known_to = frozenset(each.serial for each in call.lineage())

        # What is stored must not rest on having seen every statement. This comes last, as it may take the snapshot.
        if self._text is None or self._described_for != call.root_serial:
            self._read_text(raw, source.usual, in_transaction)
            self._described_for = call.root_serial
        if any(each.session != self._text for each in call.lineage()):
            raise Refusal("a query ran with another server, role, schema path or settings than the call began with")
        return tracked

    def _known_text(self, usual: Usual) -> str | None:
        return None if usual.varies else self._text or (None if self.altered else usual.text)

    def _in_transaction(self, raw: Any) -> bool:
        """Whether the next statement would be part of a longer transaction."""
        if self._begun_by_statement:
            return True
        try:
            return not (raw.autocommit if self.is_postgres else raw.get_autocommit())
        except Exception:
            return True

    def _check_transaction(self, in_transaction: bool) -> None:
        if self._has_temporary:
            raise Refusal("its connection has made a temporary table")
        if in_transaction and self.written:
            raise Bypass("its transaction has written, locked or failed")
        if self._begun_by_statement or self._isolated_by_statement:
            raise Bypass("its transaction was begun or set up by a raw statement")

    def _keeps_snapshot(self, isolation: str, in_transaction: bool) -> bool:
        if isolation == "read uncommitted" and not self.is_postgres:
            raise Refusal("READ UNCOMMITTED sees rows that may be rolled back")
        if isolation == "serializable" and in_transaction:
            raise Refusal("a SERIALIZABLE transaction relies on the database seeing its reads")
        return in_transaction and isolation == "repeatable read"

    def _read_text(self, raw: Any, usual: Usual, in_transaction: bool) -> str:
        self._queried |= in_transaction and self.is_postgres
        text, has_written = _fetch(raw, _DESCRIBE_POSTGRES if self.is_postgres else _DESCRIBE_MYSQL)
        self._text = text = _decoded(text)
        if not self.altered:
            usual.learn(text)
        if has_written:
            self.written = True
            raise Bypass("its transaction has written")
        return str(text)

    def _read_isolation(self, raw: Any, usual: Usual, in_transaction: bool) -> str:
        row = _fetch(raw, _ISOLATION_POSTGRES if self.is_postgres else _ISOLATION_MYSQL)
        key = (self.isolation_option, in_transaction)
        self._isolation[key] = isolation = _decoded(row[-1]).lower().replace("-", " ")
        if not self.altered:
            usual.isolation[key] = isolation
        return isolation

    def _forget_settings(self) -> None:
        self._text = None
        self._isolation = {}


def _fetch(raw: Any, sql: str) -> tuple[Any, ...]:
    """Uses the driver's own cursor, which keeps the query out of the framework's logs and counts."""
    try:
        cursor = raw.cursor()
        try:
            cursor.execute(sql)
            return tuple(cursor.fetchall()[0])
        finally:
            cursor.close()
    except Exception as error:
        raise Refusal(f"its database session could not be read: {type(error).__name__}") from error


def _decoded(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()


def _as_text(sql: Any, raw: Any) -> str | None:
    if isinstance(sql, str):
        return sql
    try:
        return sql.decode() if isinstance(sql, bytes) else str(sql.as_string(raw))
    except Exception:
        return None
