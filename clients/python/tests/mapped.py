"""The mapped classes and helpers of the SQLAlchemy tests."""

import importlib.util
import uuid

import pytest
from sqlalchemy import ForeignKey
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from freshet.sqlalchemy import Cache


class Base(DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "author"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]


class Book(Base):
    __tablename__ = "book"
    id: Mapped[int] = mapped_column(primary_key=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("author.id"))
    title: Mapped[str]
    author: Mapped[Author] = relationship()


def drivers(*names):
    """The oldest environment has fewer drivers."""
    return [
        pytest.param(name, marks=pytest.mark.mysql if name.startswith("mysql") else pytest.mark.postgres)
        for name in names
        if name == "mysql+mysqldb" or importlib.util.find_spec(name.partition("+")[2])
    ]


def url_of(world, driver):
    return f"{driver}://{world.database.user}@127.0.0.1:{world.database.port}/shop"


def cache_for(world, engine):
    return Cache(engine, world.relay.url, version=uuid.uuid4().hex, timeout=30, wait=30)
