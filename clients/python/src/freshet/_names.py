"""Names a call: `<prefix><module.function>:<digest of code>:<digest of arguments>`."""

import contextlib
import dis
import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ._digest import Digest, content
from ._reasons import Bypass, Refusal
from ._source import Source

_DEEPEST = 3
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class _Front(NamedTuple):
    """The part of a name that stays the same from call to call, and what it was made from."""

    source: Source
    variables: list[object]
    text: str
    handles: list[object]
    #: Models among the variables. What they have loaded can change without an assignment.
    carriers: list[object]


class Namer:
    def __init__(self, function: types.FunctionType, key: Callable[..., object] | None) -> None:
        self.label = f"{function.__module__}.{function.__qualname__}"
        self._function = function
        self._key = key
        self._signature = inspect.signature(function, follow_wrapped=False)
        kinds = [parameter.kind for parameter in self._signature.parameters.values()]
        self._arity = len(kinds) if all(kind in _POSITIONAL for kind in kinds) else -1
        self._constants = getattr(inspect.unwrap(function), "__globals__", {})
        self._cells = _cells_read_by(function)
        self._front: _Front | None = None

    def name(self, source: Source, args: tuple[Any, ...], kwargs: dict[str, Any], handles: list[object]) -> str:
        """Adds the sessions and connections that it meets to `handles`. Exceptions of `key` and `vary` pass."""
        if self._key:
            given = [*args, *kwargs.values()]
            carriers = [value for value in given if source.always_counts(value)]
            arguments: object = (self._key(*args, **kwargs), carriers, _carriers_inside(source, given))
        else:
            arguments = self._bind(args, kwargs)
        vary = source.settings.vary
        varying = vary() if vary else None
        digest = Digest(lambda value: source.stand_in(value, handles), self._constants)
        try:
            front = self._current_front(source)
            digest.add((arguments, source.ambient(), varying, front.carriers))
        except RecursionError:
            raise Refusal("its arguments are nested too deeply. Say what identifies them with key=") from None
        except RuntimeError as error:
            raise Bypass("its arguments changed while they were read") from error
        handles += front.handles
        return front.text + digest.hex()

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[object, ...]:
        if not kwargs and len(args) == self._arity:
            return args
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError:
            raise Bypass("its arguments do not fit it") from None
        bound.apply_defaults()
        return tuple(bound.arguments.values())

    def _current_front(self, source: Source) -> _Front:
        variables = [content(cell) for cell in self._cells]
        front = self._front
        if front and front.source is source and all(map(operator.is_, variables, front.variables)):
            return front
        handles: list[object] = []
        carriers: list[object] = []

        def stand_in(value: object) -> object:
            if source.carries_rows(value):
                carriers.append(value)
            return source.stand_in(value, handles)

        digest = Digest(stand_in, self._constants)
        digest.add((sys.implementation.cache_tag, source.settings.version, getattr(self._key, "__code__", None)))
        digest.add_function(self._function, lenient=self._key is not None)
        label = self.label.encode()[:600].decode(errors="ignore")
        text = f"{source.settings.prefix}{label}:{digest.hex()}:"
        self._front = front = _Front(source, variables, text, handles, carriers)
        return front


def _carriers_inside(source: Source, values: list[object]) -> list[object]:
    """The models in the items and attributes of `values`, and in theirs, down to `_DEEPEST`."""
    carriers = []
    seen = set()
    level = [value for value in values if not source.always_counts(value)]
    for _ in range(_DEEPEST):
        parts = [part for value in level if not issubclass(type(value), source.sealed) for part in _parts_of(value)]
        level = []
        for part in parts:
            if source.carries_rows(part):
                carriers.append(part)
            elif id(part) not in seen:
                seen.add(id(part))
                level.append(part)
    return carriers


def _parts_of(value: Any) -> Iterable[object]:
    kind = type(value)
    if issubclass(kind, dict):
        return list(dict.values(value))
    if issubclass(kind, list | tuple | set | frozenset):
        return list(value)
    if issubclass(kind, str | int | type | types.ModuleType | types.FunctionType):
        return ()
    slots = [slot for base in kind.__mro__ if "__slots__" in vars(base) for slot in vars(base).values()]
    parts = list(vars(value).values()) if kind.__dictoffset__ else []
    for slot in slots:
        if isinstance(slot, types.MemberDescriptorType):
            with contextlib.suppress(AttributeError):
                parts.append(slot.__get__(value))
    return parts


def _cells_read_by(function: types.FunctionType) -> list[types.CellType]:
    """The variables of enclosing functions, but for those that it assigns itself, such as a count of its runs."""
    cells = []
    for each in (function, inspect.unwrap(function)):
        if isinstance(each, types.FunctionType) and each.__closure__:
            assigned = _assigned_in(each.__code__)
            pairs = zip(each.__code__.co_freevars, each.__closure__, strict=True)
            cells += [cell for name, cell in pairs if name not in assigned]
    return cells


@functools.lru_cache(maxsize=1024)
def _assigned_in(code: types.CodeType) -> frozenset[str]:
    return frozenset(step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF")
