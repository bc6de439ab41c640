"""Caches functions that read a database. See `freshet.django` and `freshet.sqlalchemy`."""

from ._decorator import name_of
from ._scope import one_position

__all__ = ["name_of", "one_position"]
