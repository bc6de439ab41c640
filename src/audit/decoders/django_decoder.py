"""Reads what Django's Redis backend and django-redis store. docs/audit.md has the protocol.

A pickle names the functions that rebuild it. Only those in BUILDERS are called, and the rest become Inert.
"""

from __future__ import annotations

import datetime
import decimal
import functools
import importlib
import io
import json
import math
import pickle
import resource
import sys
import uuid
import zoneinfo
from collections.abc import Iterable
from typing import TypeVar

MOST_MEMORY = 1 << 30
Self = TypeVar("Self", bound="Inert")

# By the bytes that each one's output starts with. zlib's second byte depends on its level.
COMPRESSORS = {
    (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda"): "zlib",
    (b"\x1f\x8b",): "gzip",
    (b"\xfd7zXZ\x00",): "lzma",
    (b"\x04\x22\x4d\x18",): "lz4.frame",
    (b"\x28\xb5\x2f\xfd",): "pyzstd",
}


class Inert:
    """Stands for a class or function, and only keeps what the pickle gives it."""

    name = "object"
    arguments: tuple[object, ...]
    state: object
    elements: list[object]
    pairs: dict[object, object]

    def __new__(cls: type[Self], *arguments: object, **_: object) -> Self:
        self = super().__new__(cls)
        self.arguments, self.state, self.elements, self.pairs = arguments, None, [], {}
        return self

    def __call__(self, *_: object) -> Inert:
        return Inert()

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        self.pairs[key] = value

    def extend(self, elements: Iterable[object]) -> None:
        self.elements.extend(elements)


@functools.lru_cache(maxsize=1024)
def inert_class(name: str) -> type:
    return type("Inert", (Inert,), {"name": name})


def attribute(owner: object, name: object) -> object:
    is_zone = owner is inert_class("zoneinfo.ZoneInfo") and name == "_unpickle"
    return (lambda key, _: zoneinfo.ZoneInfo(key)) if is_zone else Inert()


def fixed_zone(seconds: int) -> datetime.timezone:
    return datetime.timezone(datetime.timedelta(seconds=seconds))


BUILDERS: dict[str, object] = {
    "_codecs.encode": lambda text, _: str.encode(text, "latin1"),
    "builtins.getattr": attribute,
    "__builtin__.getattr": attribute,
    "collections.OrderedDict": dict,
    "collections.defaultdict": lambda *_: {},
    "builtins.dict": dict,
    "builtins.list": list,
    "datetime.date": datetime.date,
    "datetime.datetime": datetime.datetime,
    "datetime.time": datetime.time,
    "datetime.timedelta": datetime.timedelta,
    "datetime.timezone": datetime.timezone,
    "decimal.Decimal": decimal.Decimal,
    "pytz._UTC": lambda: fixed_zone(0),
    "pytz._p": lambda zone, seconds=None, *_: zoneinfo.ZoneInfo(zone) if seconds is None else fixed_zone(seconds),
    "pytz.FixedOffset": lambda minutes: fixed_zone(60 * minutes),
}


class InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        return BUILDERS.get(f"{module}.{name}") or inert_class(f"{module}.{name}")


def plain_object(value: Inert, within: tuple[int, ...]) -> object:
    state = value.state if isinstance(value.state, dict) else {}
    if value.name == "uuid.UUID":
        return str(uuid.UUID(int=state["int"]))
    if value.name == "django.utils.safestring.SafeString":
        return plain(value.arguments[0], within)
    if "_result_cache" in state:  # A QuerySet.
        return plain(state["_result_cache"], within)
    if value.pairs or value.elements:
        return plain(value.pairs or value.elements, within)
    # Pydantic puts the fields one step down.
    fields = {name: field for name, field in state.get("__dict__", state).items() if not name.startswith("_")}
    return plain({**fields, "@class": value.name}, within)


def plain(value: object, within: tuple[int, ...] = ()) -> object:
    """What JSON can hold. `within` has the ids of the objects around it."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, decimal.Decimal):
        return str(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (bytes, bytearray)):
        return "\\x" + value.hex()
    if isinstance(value, dict):
        return {str(plain(key, within)): plain(field, within) for key, field in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(element, within) for element in value]
    if isinstance(value, Inert) and id(value) not in within:
        return plain_object(value, (*within, id(value)))
    return {"@class": type(value).__name__}


def decompress(data: bytes) -> bytes:
    for starts, module in COMPRESSORS.items():
        if data.startswith(starts):
            return bytes(importlib.import_module(module).decompress(data))
    return data


def deserialize(data: bytes) -> object:
    if data.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        value = InertUnpickler(io.BytesIO(data)).load()
        is_herd = isinstance(value, tuple) and value and getattr(value[0], "name", "").endswith(".herd.Marker")
        return value[1] if is_herd else value
    try:
        value = json.loads(data)
    except ValueError:
        return importlib.import_module("msgpack").loads(data, strict_map_key=False)
    # Integers are stored bare, so they end here too. The bytes have digits that a float would lose.
    return value if isinstance(value, str) else data


def decode(data: bytes) -> bytes:
    value = deserialize(decompress(data))
    if isinstance(value, bytes):
        return value
    value = plain(value)
    return (value if isinstance(value, str) else json.dumps(value)).encode()


def main() -> None:
    # A few bytes can ask for any amount. Either limit may be lower already, and -1 is none.
    limit = min(each for each in (MOST_MEMORY, *resource.getrlimit(resource.RLIMIT_DATA)) if each >= 0)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    print("ready", flush=True)
    while header := requests.readline():
        number, key_size, value_size = map(int, header.split())
        requests.read(key_size)
        data = requests.read(value_size)
        try:
            status, reply = b"ok", decode(data)
        except Exception as error:
            status, reply = b"error", ascii(error).encode()
        replies.write(b"%d %s %d\n%s\n" % (number, status, len(reply), reply))
        replies.flush()


main()
