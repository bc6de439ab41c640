"""Pickles rows so that `row._mapping[table.c.name]` works on the copies. SQLAlchemy keeps only the names."""

from typing import Any

from sqlalchemy import Label, Row, RowMapping
from sqlalchemy.engine.result import ResultMetaData
from sqlalchemy.sql.compiler import _CompileLabel


def _key_for(column: object) -> object:
    """Is the same in every process."""
    if isinstance(column, str | int | slice):
        return column
    return "column", f"label {column.name}" if isinstance(column, Label) and "%(" not in column.name else str(column)


class _Mapping(RowMapping):
    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        known: Any = _key_for(key)
        return super().__getitem__(known if known in self._key_to_index else key)

    def __contains__(self, key: object) -> bool:
        return _key_for(key) in self._key_to_index


class _Row(Row[Any]):
    __slots__ = ()

    @property
    def _mapping(self) -> RowMapping:
        return _Mapping(self._parent, None, self._key_to_index, self._data)


def _restore(kind: Any, state: object, places: dict[object, int]) -> object:
    columns = kind.__new__(kind)
    columns.__setstate__(state)
    columns._key_to_index.update(places)
    return columns


def reduce(part: Any) -> object:
    kind = type(part)
    if kind is Row or kind is RowMapping:
        rebuild, (_, state) = part.__reduce__()
        return rebuild, (_Row if kind is Row else _Mapping, state)
    if not issubclass(kind, ResultMetaData):
        return NotImplemented
    places: dict[object, int] = {}
    for column, place in part._key_to_index.items():
        if isinstance(column, _CompileLabel):
            continue
        key = column if isinstance(column, tuple) else _key_for(column)
        if places.setdefault(key, place) != place:
            raise ValueError(f"two of its columns are {column}. Give them labels")
    return _restore, (kind, part.__getstate__(), places)
