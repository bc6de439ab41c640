"""Tells what a statement may do to its transaction and session. Whatever is unknown may do anything."""

import enum
import functools
import re

from ._builtins import HARMLESS_BEFORE_PARENTHESIS


class Effect(enum.Flag):
    NONE = 0
    READS = enum.auto()
    #: Or locks
    WRITES = enum.auto()
    #: A query with a function that might write, or alter the session
    CALLS = enum.auto()
    ALTERS = enum.auto()
    #: Sets the isolation level of one transaction
    ISOLATES = enum.auto()
    MAKES_TEMPORARY = enum.auto()
    BEGINS = enum.auto()
    ENDS = enum.auto()
    #: Rolls back to a savepoint
    REWINDS = enum.auto()


ANYTHING = Effect.WRITES | Effect.ALTERS

POSTGRES_QUOTED = (
    r"""(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"""
    r"""|(?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"""
)
_MYSQL_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:--\s|#)[^\n]*|/\*(?!M?!).*?\*/"""
_QUOTED = {True: re.compile(POSTGRES_QUOTED, re.DOTALL), False: re.compile(_MYSQL_QUOTED, re.DOTALL)}

_PLAIN_WRITE = re.compile(r"\s*(?:insert|update|delete)\b", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_CALLED = re.compile(r"((?:\bas\s+|\.\s*)?(?<![\w$])[\w$]+)\s*\(")
_WRITE_IN_QUERY = re.compile(r"\b(?:insert|update|delete|merge)\b|\bfor\s+(?:key\s+)?share\b|\block\s+in\b")
_LONGEST_REMEMBERED = 8192


def effects_of(sql: str, is_postgres: bool) -> Effect:
    if _PLAIN_WRITE.match(sql) and ";" not in sql:
        return Effect.WRITES
    return (_remembered if len(sql) <= _LONGEST_REMEMBERED else _classify)(sql, is_postgres)


def _classify(sql: str, is_postgres: bool) -> Effect:
    bare = _QUOTED[is_postgres].sub(lambda match: " " if match[0][0] in "-/#" else " _ ", sql).lower()
    total = Effect.NONE
    for statement in bare.split(";"):
        if words := _WORD.findall(statement):
            effects = _of_statement(statement, words)
            if Effect.ENDS in total:
                total = total & ~Effect.ENDS | Effect.WRITES
            total |= effects
    return total


_remembered = functools.lru_cache(maxsize=2048)(_classify)


def _of_statement(statement: str, words: list[str]) -> Effect:
    match words[:8]:
        case ["select" | "with" | "values" | "table", *_]:
            return _of_query(statement)
        case ["show", *_]:
            return Effect.READS
        case ["insert" | "update" | "delete" | "replace" | "merge", *_]:
            return Effect.WRITES
        case ["savepoint" | "release", *_]:
            return Effect.NONE
        case ["rollback", *rest] if "to" in rest:
            return Effect.REWINDS
        case ["commit" | "rollback" | "end" | "abort", *rest]:
            return Effect.BEGINS | Effect.WRITES if "chain" in rest and "no" not in rest else Effect.ENDS
        case ["begin", "not", "atomic", *_] | ["set", "statement", *_]:
            return ANYTHING
        case ["begin", *_] | ["start", "transaction", *_] | ["xa", "start" | "begin", *_]:
            return Effect.BEGINS
        case ["set", "transaction", *_]:
            return Effect.ALTERS | Effect.ISOLATES
        case ["set" | "reset" | "use" | "discard", *_]:
            return Effect.ALTERS | (_of_query(statement) if "(" in statement else Effect.NONE)
        case ["create", *rest] if "temporary" in rest[:3]:
            return ANYTHING | Effect.MAKES_TEMPORARY
        case _:
            return ANYTHING


def _of_query(statement: str) -> Effect:
    if re.search(r"\binto\b|:=", statement):
        return ANYTHING
    if _WRITE_IN_QUERY.search(statement):
        return Effect.WRITES
    for name in _CALLED.findall(statement):
        # After AS comes a type or an alias, as in `cast(x as char(3))`.
        if name not in HARMLESS_BEFORE_PARENTHESIS and name.split()[0] != "as":
            return Effect.READS | Effect.CALLS
    return Effect.READS
