"""One call of a cached function, as the gateway sees it: a hit, or a lease with the queries made under it."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ._gateway import Command, Link
from ._reasons import Bypass, Refusal
from ._scope import Scope

if TYPE_CHECKING:
    from ._source import Source

_MOST_QUERIES = 1000
_serials = itertools.count()


class Call:
    """Thread-safe. `ask`, `reads` and `end` block on the gateway."""

    def __init__(self, source: "Source", parent: "Call | None") -> None:
        self.source = source
        self.parent = parent
        self.serial = next(_serials)
        self.root_serial: int = parent.root_serial if parent else self.serial
        self.name = ""
        self.session = ""
        self.token: bytes | None = None
        self.ended = False
        self.has_read = False
        #: Why the value will not be stored
        self.refusal: Refusal | None = None
        self._loaded: set[object] = set()
        self._spoiled = False
        self._queries = 0
        self._link: Link | None = None
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()

    def lineage(self) -> Iterator["Call"]:
        call: Call | None = self
        while call:
            yield call
            call = call.parent

    def refuse(self, refusal: Refusal) -> None:
        """Keeps this call's value from being stored. The calls around it still learn what it reads."""
        if self.refusal is None or (isinstance(self.refusal, Bypass) and not isinstance(refusal, Bypass)):
            self.refusal = refusal

    def spoil(self, refusal: Refusal) -> None:
        """Keeps this call's value, and those of the calls around it, from being stored."""
        for call in self.lineage():
            if not call._spoiled:
                call.refuse(refusal)
                call._spoiled = True

    def note_loaded(self, rows: object) -> None:
        """The ORM gets what `rows` stands for from the database during this call."""
        for call in self.lineage():
            call._loaded.add(rows)

    def note_recalled(self, rows: object, what: str) -> None:
        """The ORM serves it from memory, which is as good only for the calls that saw it loaded."""
        for call in self.lineage():
            if rows not in call._loaded:
                call.refuse(Refusal(f"it uses {what} that was loaded before the call, and may be stale"))

    @property
    def is_spoiled(self) -> bool:
        return self._spoiled

    def ask(self, level: Command | Scope) -> bytes | float | None:
        """Gives the value, or the seconds to wait before asking again, or None with the lease."""
        with self._lock:
            if self.ended:
                raise Bypass("it was cancelled")
            self._check_lineage()
            gateway = self.source.gateway
            if self._link is None:
                shared = self.parent._link if self.parent else None
                self._link = shared.share() if shared else gateway.borrow()
            try:
                if isinstance(level, Scope):
                    level = ("AFTER", level.position(gateway, self._link))
                parent = ("PARENT", self.parent.token) if self.parent and self.parent.token else ()
                command = ("FRESHET.MEMO", self.name, *level, *parent, "SESSION", self.session)
                kind, answer = self._link.exchange(command)[0]
            except Refusal as refusal:
                self.spoil(refusal)
                self._release()
                raise
            if kind == b"lease":
                self.token = answer
                return None
            self._release()
            if kind == b"wait":
                return int(answer) / 1000
            for call in self.lineage():
                call.has_read = True
            return bytes(answer)

    def reads(self, sql: bytes, parameters: Sequence[bytes], begins_snapshot: bool) -> bool:
        """Announces a query that is about to run. Says whether the gateway tracks it."""
        with self._lock:
            if self._link is None or self.token is None:
                raise Bypass("a query outlived the call that began it")
            self._check_lineage()
            for call in self.lineage():
                call.has_read = True
                call._queries += 1
                if call._queries > _MOST_QUERIES:
                    call.spoil(Refusal(f"it runs more than {_MOST_QUERIES} queries"))
            commands: list[Command] = [("FRESHET.READS", self.token, sql, *parameters)]
            if begins_snapshot:
                commands.append(("FRESHET.SNAPSHOT", self.token))
            reply = self._link.exchange(*commands)[0]
        if reply[0] == b"tracked":
            return True
        reason = reply[1].decode(errors="replace")
        for call in self.lineage():
            call.refuse(Bypass(reason) if reason.startswith("new:") else Refusal(reason))
        return False

    def end(self, value: bytes | None = None, ttl: Command = ()) -> None:
        """Stores the value if nothing speaks against it, or else gives the lease back. Only the first use counts."""
        with self._lock:
            self.ended = True
            self._loaded = set()
            token, self.token = self.token, None
            try:
                if token and self._link:
                    if value is None or self.refusal:
                        self._link.exchange(("FRESHET.ABANDON", token))
                    else:
                        self._link.exchange(("FRESHET.STORE", token, value, *ttl))
            except Refusal as refusal:
                self.spoil(refusal)
            finally:
                self._release()

    def _check_lineage(self) -> None:
        """The gateway passes what a call reads up through open leases only."""
        for call in self.lineage():
            if call.ended and call.parent:
                call.parent.spoil(Bypass("a task in it outlived the cached call that started it"))

    def _release(self) -> None:
        link, self._link = self._link, None
        if link:
            link.release()


innermost_call: ContextVar[Call | None] = ContextVar("freshet.call", default=None)


def current_call() -> Call | None:
    """The call to which a query made here belongs. A task or thread can outlive the one that started it."""
    call = innermost_call.get()
    while call and call.ended:
        call = call.parent
    return call


def spoil_current(reason: str) -> None:
    if call := current_call():
        call.spoil(Refusal(reason))
