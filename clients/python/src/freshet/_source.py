"""What the decorator needs from a framework."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ._gateway import Gateway
from ._session import Usual
from ._waits import Wait

T = TypeVar("T")


def seconds(name: str, value: object, least: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}")
    if not least <= value < math.inf:
        raise ValueError(f"{name} must be a finite number of seconds, at least {least}, not {value!r}")
    return value


@dataclass(frozen=True)
class Settings:
    prefix: str = ""
    version: str = ""
    vary: Callable[[], object] | None = None
    timeout: float = 0.5
    wait: float = 3.0

    def __post_init__(self) -> None:
        if not isinstance(self.prefix, str) or len(self.prefix.encode()) > 200:
            raise ValueError(f"prefix must be a string of up to 200 bytes, not {self.prefix!r}")
        if not isinstance(self.version, str):
            raise TypeError(f"version must be a string, not {self.version!r}")
        if self.vary is not None and not callable(self.vary):
            raise TypeError(f"vary must be a function without arguments, not {self.vary!r}")
        seconds("timeout", self.timeout, 0.001)
        seconds("wait", self.wait, 0)


class Source(ABC):
    """One database, as one framework reaches it. A *handle* is a session or connection that a function was given."""

    #: What `key` answers for as a whole, such as a request, whatever models it holds
    sealed: tuple[type, ...] = ()

    def __init__(self, gateway: Gateway, settings: Settings) -> None:
        self.gateway = gateway
        self.settings = settings
        self.usual = Usual()

    @abstractmethod
    def serves(self, origin: object) -> bool:
        """Whether a statement comes from this source, given the framework's own record of where it runs."""

    @abstractmethod
    def session(self, handles: list[object]) -> str:
        """Describes the session in which a call from here would query. Raises Refusal if it may not use the cache."""

    @abstractmethod
    def ambient(self) -> object:
        """What every function may depend on besides its arguments."""

    @abstractmethod
    def stand_in(self, value: object, handles: list[object]) -> object:
        """What to digest in place of an argument, usually itself. Collects handles. May raise Refusal."""

    @abstractmethod
    def always_counts(self, value: object) -> bool:
        """Whether an argument carries rows or a session, so that `key` must not leave it out of the name."""

    @abstractmethod
    def carries_rows(self, value: object) -> bool:
        """Whether it is an instance of a model. Evaluates nothing."""

    @abstractmethod
    def reduce(self, part: object) -> object:
        """As a pickler's `reducer_override`, for a part of a result. Raises Refusal if a copy would not do."""

    @abstractmethod
    def check_finished(self, handles: list[object]) -> None:
        """Raises Refusal if the function has left behind something that a hit would not."""

    @abstractmethod
    async def run(self, step: Callable[[], T]) -> T:
        """Runs a step from a coroutine, in a place where it can use the caller's database connections."""

    @abstractmethod
    def block(self, step: Callable[[], T]) -> T:
        """Runs a step that waits for the gateway, without stopping an event loop that can be spared."""

    def sit_out(self, wait: Wait) -> None:
        """As `block`, for a wait for another caller."""
        wait.block()
