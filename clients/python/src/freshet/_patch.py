"""Wraps methods for which a library has no hook."""

import functools
from collections.abc import Callable
from typing import Any

Original = Callable[..., Any]


def around(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """From now on `owner.name(...)` is `wrapper(original, ...)`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, replacement)
