"""Names a call: `<prefix><module.function>:<digest of code>:<digest of arguments>`."""

import dis
import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from ._digest import Digest, content
from ._reasons import Bypass, Refusal
from ._source import Source

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class _Front(NamedTuple):
    """The part of a name that stays the same from call to call, and what it was made from."""

    source: Source
    variables: list[object]
    text: str
    handles: list[object]


class Namer:
    def __init__(self, function: types.FunctionType, key: Callable[..., object] | None) -> None:
        self.label = f"{function.__module__}.{function.__qualname__}"
        self._function = function
        self._key = key
        self._signature = inspect.signature(function, follow_wrapped=False)
        kinds = [parameter.kind for parameter in self._signature.parameters.values()]
        self._arity = len(kinds) if all(kind in _POSITIONAL for kind in kinds) else -1
        self._has_keywords = inspect.Parameter.VAR_KEYWORD in kinds
        self._cells = _cells_read_by(function)
        self._front: _Front | None = None

    def name(self, source: Source, args: tuple[Any, ...], kwargs: dict[str, Any], handles: list[object]) -> str:
        """Adds the sessions and connections that it meets to `handles`. Exceptions of `key` and `vary` pass."""
        if self._key:
            carriers = [value for value in (*args, *kwargs.values()) if source.always_counts(value)]
            arguments: object = (self._key(*args, **kwargs), carriers)
        else:
            arguments = self._bind(args, kwargs)
        vary = source.settings.vary
        varying = vary() if vary else None
        digest = Digest(source.stand_in, handles)
        try:
            front = self._current_front(source)
            digest.add((arguments, source.ambient(), varying))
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
        values = list(bound.arguments.values())
        if self._has_keywords:
            values[-1] = dict(sorted(values[-1].items()))
        return tuple(values)

    def _current_front(self, source: Source) -> _Front:
        variables = [content(cell) for cell in self._cells]
        front = self._front
        if front and front.source is source and all(map(operator.is_, variables, front.variables)):
            return front
        handles: list[object] = []
        digest = Digest(source.stand_in, handles)
        digest.add((sys.implementation.cache_tag, source.settings.version, getattr(self._key, "__code__", None)))
        digest.add_function(self._function, lenient=self._key is not None)
        label = self.label.encode()[:600].decode(errors="ignore")
        self._front = front = _Front(source, variables, f"{source.settings.prefix}{label}:{digest.hex()}:", handles)
        return front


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
