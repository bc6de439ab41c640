"""Caches functions that read a database. See `freshet.django` and `freshet.sqlalchemy`."""

from ._scope import one_position

__all__ = ["one_position"]
