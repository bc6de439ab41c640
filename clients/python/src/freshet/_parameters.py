"""Turns a driver's statement and parameters into the arguments of FRESHET.READS."""

import datetime
import math
import re
import uuid
from collections.abc import Mapping, Sequence
from decimal import Decimal

from ._reasons import Refusal
from ._statements import POSTGRES_QUOTED

_PERCENT = re.compile(r"%(?:\((?P<name>[^)]*)\))?(?P<kind>.?)", re.DOTALL)
_DOLLAR = re.compile(rf"{POSTGRES_QUOTED}|(?<![\w$])\$(?P<number>\d+)", re.DOTALL)

# To the gateway this is "some constant": always safe, though more changes will drop the value.
_UNKNOWN = "NULL"


def translate(sql: str, values: object, is_postgres: bool, numbered: bool) -> tuple[bytes, list[bytes]]:
    """`numbered` says that the driver takes `$1`, rather than `%s` or `%(name)s`."""
    writer = _Writer(is_postgres)
    try:
        if values is not None:
            sql = _fill_numbered(sql, values, writer) if numbered else _fill_percents(sql, values, writer)
        return sql.encode(), [text.encode() for text in writer.parameters]
    except (LookupError, TypeError, ValueError) as error:
        raise Refusal("a query's parameters could not be matched with its placeholders") from error


def _fill_numbered(sql: str, values: object, writer: "_Writer") -> str:
    if not isinstance(values, Sequence):
        raise TypeError
    return _DOLLAR.sub(lambda at: writer.write(values[int(at["number"]) - 1], at) if at["number"] else at[0], sql)


def _fill_percents(sql: str, values: object, writer: "_Writer") -> str:
    if not isinstance(values, Mapping | list | tuple):
        raise TypeError
    unused = [] if isinstance(values, Mapping) else list(reversed(values))

    def fill(at: re.Match[str]) -> str:
        if at[0] == "%%":
            return "%"
        if at["kind"] not in ("s", "b", "t"):
            raise ValueError
        return writer.write(values[at["name"]] if isinstance(values, Mapping) else unused.pop(), at)

    sql = _PERCENT.sub(fill, sql)
    if unused:
        raise ValueError
    return sql


def _plain(value: object) -> object:
    """Unwraps the subclasses that drivers are known to send as their base. Others may have adapters of their own."""
    kind = type(value)
    if kind is not int and kind is not str and isinstance(value, int | str):
        packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
        if packages & {"django", "psycopg"}:
            return int(value) if isinstance(value, int) else "".join(value)
    return value


class _Writer:
    def __init__(self, is_postgres: bool) -> None:
        self.parameters: list[str] = []
        self._is_postgres = is_postgres

    def write(self, value: object, at: re.Match[str]) -> str:
        if type(value) is uuid.UUID and at.string[at.end() : at.end() + 6].lower() == "::uuid":
            return self._parameter(str(value))
        return self._constant(value)

    def _constant(self, value: object) -> str:
        value = _plain(value)
        if type(value) is bool:
            return "TRUE" if value else "FALSE"
        if type(value) is int or type(value) is float or type(value) is Decimal:
            return _number(value)
        if type(value) is str:
            return f"'{value}'" if not self._is_postgres and value.isdigit() else self._parameter(value)
        if type(value) is list and self._is_postgres:
            return self._array(value)
        if (type(value) is list or type(value) is tuple) and value:
            return f"({', '.join(map(self._constant, value))})"
        if self._is_postgres and (cast := _postgres_type(value)):
            return f"{self._parameter(str(value))}::{cast}"
        if type(value) is datetime.date:
            return self._parameter(str(value))
        return _UNKNOWN

    def _array(self, items: list[object]) -> str:
        if any(type(item) is not str for item in items):
            return f"ARRAY[{', '.join(map(self._constant, items))}]"
        # As text it takes the type of the column that it is compared with, where ARRAY['a'] could only be text[].
        quoted = ('"' + str(item).replace("\\", "\\\\").replace('"', '\\"') + '"' for item in items)
        return self._parameter("{" + ",".join(quoted) + "}")

    def _parameter(self, text: str) -> str:
        self.parameters.append(text)
        return f"${len(self.parameters)}" if self._is_postgres else "?"


def _number(value: int | float | Decimal) -> str:
    if not (isinstance(value, int) or (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value))):
        return _UNKNOWN
    text = str(value)
    # After a minus, a second one would begin a comment.
    return f" {text}" if text.startswith("-") else text


def _postgres_type(value: object) -> str | None:
    if type(value) is datetime.datetime:
        return "timestamp" if value.utcoffset() is None else "timestamptz"
    if type(value) is datetime.time:
        return "time" if value.tzinfo is None else None
    names: dict[type, str] = {uuid.UUID: "uuid", datetime.date: "date"}
    return names.get(type(value))
