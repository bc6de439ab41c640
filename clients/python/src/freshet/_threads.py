"""Follows a call into the threads that it starts, which unlike tasks do not inherit its context."""

import functools
import multiprocessing.pool
import os
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from ._call import current_call, innermost_call, spoil_current
from ._patch import Original, around
from ._scope import Scope, current_scope

_ELSEWHERE = "it hands work to another process or a multiprocessing pool, whose queries cannot be seen"
_executor: ThreadPoolExecutor | None = None


def executor() -> ThreadPoolExecutor:
    """Where event loops wait for the gateway. Their default executor may be full of the application's work."""
    global _executor
    if _executor is None:
        _executor = ThreadPoolExecutor(max_workers=32, thread_name_prefix="freshet")
    return _executor


@functools.cache
def install() -> None:
    around(threading.Thread, "start", _start)
    around(ThreadPoolExecutor, "submit", _submit)
    around(ProcessPoolExecutor, "submit", _hand_over)
    for name in ("apply_async", "map", "map_async", "starmap", "starmap_async", "imap", "imap_unordered"):
        around(multiprocessing.pool.Pool, name, _hand_over)
    around(multiprocessing.process.BaseProcess, "start", _hand_over)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lambda: spoil_current(_ELSEWHERE), after_in_child=_begin_child)


def _carrying(work: Callable[..., Any]) -> Callable[..., Any] | None:
    call, scope = current_call(), current_scope.get()
    if call is None and scope is None:
        return None

    def carried(*args: Any, **kwargs: Any) -> Any:
        call_token = innermost_call.set(call)
        # The thread may go on to serve others, so it reports its writes to the request but does not use its position.
        scope_token = current_scope.set(Scope(scope, is_open=False) if scope else None)
        try:
            return work(*args, **kwargs)
        finally:
            innermost_call.reset(call_token)
            current_scope.reset(scope_token)

    return carried


def _start(original: Original, thread: Any) -> Any:
    if carried := _carrying(thread.run):
        thread.run = carried
    return original(thread)


def _submit(
    original: Original, pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    if not (carried := _carrying(work)):
        return original(pool, work, *args, **kwargs)
    # A worker that is started now will also run other callers' work.
    context = copy_context()
    context.run(_leave)
    return context.run(original, pool, carried, *args, **kwargs)


def _hand_over(original: Original, /, *args: Any, **kwargs: Any) -> Any:
    spoil_current(_ELSEWHERE)
    return original(*args, **kwargs)


def _leave() -> None:
    innermost_call.set(None)
    current_scope.set(None)


def _begin_child() -> None:
    global _executor
    _executor = None
    _leave()
