"""Pickles results, and refuses those whose copy would not behave as the original does."""

import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from ._reasons import Refusal, type_name

_LARGEST = 16 << 20


class _Pickler(pickle.Pickler):
    reduce: Callable[[object], object]

    def reducer_override(self, part: object) -> Any:
        if issubclass(type(part), Iterator):
            raise Refusal(f"it returns a {type_name(type(part))}, which runs later. Return a list")
        if type(part) is object:
            raise Refusal("it returns an object(), and a copy would be another one. Use None or an Enum")
        return self.reduce(part)


def dump(value: object, reduce: Callable[[object], object]) -> bytes:
    """`reduce` sees each object in the value that is not of a basic type, before that is asked for its state."""
    file = io.BytesIO()
    pickler = _Pickler(file, protocol=5)
    pickler.reduce = reduce
    try:
        pickler.dump(value)
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(f"its value cannot be pickled: {error}") from error
    if file.tell() > _LARGEST:
        raise Refusal(f"its value takes more than {_LARGEST >> 20} MB")
    data = file.getvalue()
    # A stored value that no reader can load would keep them all from the lease until it expired.
    load(data)
    return data


def load(data: bytes) -> Any:
    try:
        return pickle.loads(data)
    except Exception as error:
        raise Refusal(f"its value cannot be unpickled: {error}") from error
