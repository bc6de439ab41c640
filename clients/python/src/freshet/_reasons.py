"""Why a call was not cached, and how the user is told."""

import logging
import re

logger = logging.getLogger("freshet")

_MOST_WARNINGS = 10_000
# An object's address in pickle's messages, and the digests of a value's name in the gateway's.
_PARTICULARS = re.compile(r"0x[0-9a-f]+|:[0-9a-f]{16,}")
_warned: set[tuple[str, str]] = set()


class Refusal(Exception):
    """The call must run uncached. The text completes "f is not cached: ...". It never reaches the application."""


class Bypass(Refusal):
    """A refusal in the ordinary course of things, such as after a write, about which there is nothing to fix."""


class Opaque(Refusal):
    """A part of a name is machinery, such as a lock, which has no content to tell it by."""


class Telling(Refusal):
    """A part of a name decides which rows are read, as a queryset does, so nothing excuses leaving it out."""


def report(function: str, refusal: Refusal) -> None:
    """Warns once for each function and reason. Repeats and bypasses are logged for debugging."""
    key = (function, _PARTICULARS.sub("", str(refusal)))
    level = logging.DEBUG
    if not isinstance(refusal, Bypass) and key not in _warned and len(_warned) < _MOST_WARNINGS:
        _warned.add(key)
        level = logging.WARNING
    logger.log(level, "%s is not cached: %s", function, refusal)


def type_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
