"""Digests values and functions so that equal digests mean equal behaviour, in any process."""

import functools
import hashlib
import secrets
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ._reasons import Opaque, Refusal, Telling, type_name

_MOST_PARTS = 200_000
_HEAP_TYPE = 1 << 9
_PRINTED = frozenset({type(None), bool, float, complex, str, bytes, type(...)})

_marks: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()

#: Marks the wrapper of a cached function, whose own closure is of no interest
WRAPPER_MARK = "__freshet_wrapper__"


class Digest:
    """Types count, so 1, 1.0, True and "1" all differ. So does the order of a dict, but not that of a set."""

    def __init__(self, stand_in: Callable[[object], object], constants: Mapping[str, object]) -> None:
        """A bare `object()` counts by its name among `constants`."""
        self._stand_in = stand_in
        self._constants = constants
        self._parts: list[str] = []
        self._path: list[int] = []

    def hex(self) -> str:
        return _hash("\0".join(self._parts))

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind is int:
            self._parts.append(hex(value))
        elif kind in _PRINTED:
            self._parts.append(repr(value))
        elif id(value) in self._path:
            self._parts.append(f"cycle {self._path.index(id(value))}")
        elif len(self._parts) > _MOST_PARTS:
            raise Opaque("its arguments are too large. Say what identifies them with key=")
        else:
            self._path.append(id(value))
            try:
                self._add_compound(value, kind)
            finally:
                self._path.pop()

    def add_function(self, function: Any, lenient: bool, is_value: bool = False) -> None:
        """With `lenient`, variables of its closure that cannot be digested count by their type alone."""
        if function.__dict__.get(WRAPPER_MARK, False) is function:
            function = function.__wrapped__
        self._parts += (f"function {function.__module__}.{function.__qualname__}", _of_code(function.__code__))
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            if is_value:
                self.add(default)
            else:
                self._add_or_name(default, lenient)
        wrapped = getattr(function, "__wrapped__", None)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            value = content(cell)
            if value is wrapped and isinstance(value, types.FunctionType):
                self.add_function(value, lenient, is_value)
            elif lenient or wrapped is not None:
                # What else another decorator keeps in its wrapper is its own machinery.
                self._add_or_name(value, lenient)
            else:
                try:
                    self.add(value)
                except Refusal as refusal:
                    raise type(refusal)(f"it uses `{name}` of an enclosing function, and {refusal}") from None

    def _add_or_name(self, value: object, lenient: bool) -> None:
        size = len(self._parts)
        try:
            self.add(value)
        except Refusal as refusal:
            if isinstance(refusal, Telling) or not (lenient or isinstance(refusal, Opaque)):
                raise
            self._parts[size:] = [type_name(type(value))]

    def _add_compound(self, value: Any, kind: type) -> None:
        if kind is tuple or kind is list:
            self._add_all(kind.__name__, value)
        elif kind is dict:
            self._add_all("dict", value.items())
        elif kind is set or kind is frozenset:
            self._parts += (kind.__name__, *sorted(map(self._apart, value)), ")")
        elif kind is types.FunctionType:
            self.add_function(value, lenient=False, is_value=True)
        elif kind is types.MethodType:
            self._add_all("method", (value.__func__, value.__self__))
        elif kind is types.CodeType:
            self._parts.append(_of_code(value))
        elif issubclass(kind, types.ModuleType):
            self._parts.append(f"module {value.__name__}")
        elif issubclass(kind, type):
            self._parts.append(f"class {_name_of_class(value)}")
        elif kind is object:
            self._parts.append(f"constant {self._name_of_constant(value)}")
        elif (stand_in := self._stand_in(value)) is not value:
            self._add_all("stand-in", (stand_in,))
        else:
            self._add_all(f"object {type_name(kind)}", _state_of(value))

    def _name_of_constant(self, value: object) -> str:
        for name, constant in self._constants.items():
            if constant is value:
                return name
        raise Opaque("an object() that is no global of its module cannot be part of a name. Use an Enum")

    def _add_all(self, tag: str, values: Iterable[object]) -> None:
        self._parts.append(tag)
        for value in values:
            self.add(value)
        self._parts.append(")")

    def _apart(self, value: object) -> str:
        size = len(self._parts)
        self.add(value)
        text = _hash("\0".join(self._parts[size:]))
        del self._parts[size:]
        return text


def content(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _name_of_class(kind: type) -> str:
    """A factory gives all its classes one name, so each of those gets a mark that only this process knows."""
    found: object = sys.modules.get(kind.__module__)
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    if found is not kind and kind.__flags__ & _HEAP_TYPE:
        return _marks.setdefault(kind, secrets.token_hex(16))
    return type_name(kind)


def _state_of(value: object) -> list[object]:
    """All that pickle would keep. Its bytes will not do: they vary with which equal strings are the same object."""
    try:
        if isinstance(value, Iterator):
            raise TypeError("reading it would use it up")
        state = value.__reduce_ex__(4)
    except Exception:
        raise Opaque(
            f"a {type_name(type(value))} cannot be part of a name. Pass plain values, or choose them with key="
        ) from None
    if isinstance(state, str):
        return [getattr(value, "__module__", None), state]
    return [list(part) if isinstance(part, Iterator) else part for part in state]


@functools.lru_cache(maxsize=1024)
def _of_code(code: types.CodeType) -> str:
    """Leaves out the file and the line numbers, so that moving a function keeps its values."""
    digest = Digest(lambda value: value, {})
    digest.add((code.co_code, code.co_consts, code.co_names, code.co_varnames, code.co_freevars, code.co_flags))
    digest.add((code.co_argcount, code.co_kwonlyargcount, getattr(code, "co_exceptiontable", None)))
    return digest.hex()


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
