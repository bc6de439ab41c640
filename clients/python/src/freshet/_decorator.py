"""The decorator: looks a call up, and else runs the function under a lease."""

import contextlib
import functools
import inspect
import time
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _threads, _values
from ._call import Call, current_call, innermost_call
from ._digest import WRAPPER_MARK
from ._gateway import Command
from ._names import Namer
from ._reasons import Bypass, Refusal, report
from ._scope import Scope, current_scope
from ._source import Source, seconds
from ._waits import Wait

F = TypeVar("F", bound=Callable[..., Any])

_MISSING: Any = object()
_MOST_FUTILE = 1024
_NAMING = "_freshet_name_of"


class Options:
    def __init__(
        self,
        within: float | None,
        eventual: bool,
        after: Callable[..., str | None] | None,
        ttl: float | None,
        key: Callable[..., object] | None,
    ) -> None:
        if (within is not None) + bool(eventual) + (after is not None) > 1:
            raise ValueError("Give cached() only one of within, eventual and after")
        for name, value in (("key", key), ("after", after)):
            if value is not None and not callable(value):
                raise TypeError(f"{name} must be a function that takes the cached function's arguments, not {value!r}")
        self.key = key
        self.after = after
        self.ttl: Command = () if ttl is None else (int(seconds("ttl", ttl, 0.001) * 1000),)
        self.level: Command | None = ("EVENTUAL",) if eventual else None
        if within is not None:
            self.level = ("WITHIN", int(seconds("within", within, 0) * 1000))


class _Function:
    def __init__(self, function: types.FunctionType, options: Options) -> None:
        self.options = options
        self.namer = Namer(function, options.key)
        #: Names whose last computation here gave nothing to store. Waiting for one would only put its callers in line.
        self.futile: set[str] = set()


class _Attempt:
    """The steps of one call, which the two wrappers take in the same order."""

    def __init__(self, function: _Function, source: Source, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        parent = current_call()
        if parent and parent.source is not source:
            parent.spoil(Refusal("it calls a function that is cached for another database alias or engine"))
            parent = None
        self.call = Call(source, parent)
        self.value = _MISSING
        #: Whether the gateway may hold a lease for it
        self.is_open = True
        self._function = function
        self._args = args
        self._kwargs = kwargs
        self._handles: list[object] = []
        self._deadline = 0.0

    def look(self) -> Wait | None:
        """Gives what to wait for before looking again. Else there is a value, a lease, or neither."""
        call, function = self.call, self._function
        try:
            if not self._deadline:
                call.name = function.namer.name(call.source, self._args, self._kwargs, self._handles)
                if call.parent and any(each.name == call.name for each in call.parent.lineage()):
                    raise Bypass("it calls itself with the same arguments")
                call.session = call.source.session(self._handles)
                self._deadline = time.monotonic() + call.source.settings.wait
            answer = call.source.block(functools.partial(call.ask, self._level()))
            if answer is None:
                return None
            if isinstance(answer, bytes):
                self.value = _values.load(answer)
                self.is_open = False
                return None
            left = self._deadline - time.monotonic()
            if left <= 0 or call.name in function.futile:
                raise Bypass("another caller is still computing it")
            return Wait(call.source.gateway, call.name, call.session, answer, left)
        except Refusal as refusal:
            report(function.namer.label, refusal)
            self.is_open = False
            return None

    def finish(self, result: object) -> None:
        call, data = self.call, None
        if not call.refusal:
            try:
                data = _values.dump(result, call.source.reduce)
                call.source.check_finished(self._handles)
                if not call.has_read:
                    raise Refusal("no query of it was seen, so nothing would ever drop its value")
            except Refusal as refusal:
                call.refuse(refusal)
        self._end(data)

    def give_up(self) -> None:
        self._end(None)

    def _end(self, data: bytes | None) -> None:
        call, function = self.call, self._function
        had_lease = call.token is not None
        call.source.block(lambda: call.end(data, function.options.ttl))
        self.is_open = False
        if not had_lease:
            return
        if call.refusal:
            report(function.namer.label, call.refusal)
        if isinstance(call.refusal, Bypass) or (data is not None and not call.refusal):
            function.futile.discard(call.name)
            return
        if len(function.futile) >= _MOST_FUTILE:
            function.futile.clear()
        function.futile.add(call.name)

    def _level(self) -> Command | Scope:
        options = self._function.options
        if options.level:
            return options.level
        if options.after:
            position = options.after(*self._args, **self._kwargs)
            return ("AFTER", str(position)) if position else ("LATEST",)
        scope = current_scope.get()
        return scope if scope and scope.is_open else ("LATEST",)


def decorator(find_source: Callable[[], Source | None], options: Options) -> Callable[[F], F]:
    """`find_source` is asked at each call, and gives None where caching is turned off."""

    def decorate(function: F) -> F:
        if not isinstance(function, types.FunctionType):
            raise TypeError(
                f"cached() takes a def or a lambda, not {function!r}. Put it below @property, @classmethod and the like"
            )
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{function.__qualname__} yields, so its queries run after it returns. Return a list")
        wrap = _wrap_coroutine if inspect.iscoroutinefunction(function) else _wrap
        cached = _Function(function, options)
        wrapper = functools.wraps(function)(wrap(function, cached, find_source))
        setattr(wrapper, WRAPPER_MARK, wrapper)
        setattr(wrapper, _NAMING, functools.partial(_name, cached, find_source))
        return cast(F, wrapper)

    return decorate


def name_of(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> str:
    """The name of the value that this call of a cached function has, for `freshet explain`. It does not make the call.

    Raises ValueError if such a call is never cached.
    """
    naming: Callable[[tuple[Any, ...], dict[str, Any]], str] | None = getattr(function, _NAMING, None)
    if naming is None:
        raise TypeError(f"name_of() takes a cached function and its arguments, not {function!r}")
    return naming((function.__self__, *args) if inspect.ismethod(function) else args, kwargs)


def _name(
    function: _Function, find_source: Callable[[], Source | None], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> str:
    if (source := find_source()) is None:
        raise ValueError("Caching is turned off, so no value has a name. Set the gateway's URL")
    try:
        return function.namer.name(source, args, kwargs, [])
    except Refusal as refusal:
        raise ValueError(f"{function.namer.label} is not cached: {refusal}") from None


def _wrap(body: Callable[..., Any], function: _Function, find_source: Callable[[], Source | None]) -> Any:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (source := find_source()) is None:
            return body(*args, **kwargs)
        attempt = _Attempt(function, source, args, kwargs)
        try:
            while (wait := attempt.look()) is not None:
                source.sit_out(wait)
            if attempt.value is not _MISSING:
                return attempt.value
            if attempt.call.token is None:
                return body(*args, **kwargs)
            token = innermost_call.set(attempt.call)
            try:
                result = body(*args, **kwargs)
                attempt.finish(result)
                return result
            finally:
                innermost_call.reset(token)
        finally:
            if attempt.is_open:
                attempt.give_up()

    return wrapper


def _wrap_coroutine(body: Callable[..., Any], function: _Function, find_source: Callable[[], Source | None]) -> Any:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (source := find_source()) is None:
            return await body(*args, **kwargs)
        attempt = _Attempt(function, source, args, kwargs)
        try:
            while (wait := await source.run(attempt.look)) is not None:
                await wait.suspend()
            if attempt.value is not _MISSING:
                return attempt.value
            if attempt.call.token is None:
                return await body(*args, **kwargs)
            token = innermost_call.set(attempt.call)
            try:
                result = await body(*args, **kwargs)
                await source.run(lambda: attempt.finish(result))
                return result
            finally:
                # A coroutine that is collected unfinished is closed in another context.
                with contextlib.suppress(ValueError):
                    innermost_call.reset(token)
        except Exception:
            if attempt.is_open:
                await source.run(attempt.give_up)
            raise
        finally:
            if attempt.is_open:
                # A cancelled task must not wait, and a step of it may still be talking to the gateway.
                with contextlib.suppress(RuntimeError):
                    _threads.executor().submit(attempt.give_up)

    return wrapper
