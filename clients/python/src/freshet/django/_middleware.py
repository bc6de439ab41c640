from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction

from .._scope import one_position


class PositionMiddleware:
    """Runs each request in `one_position()`. A request that calls no cached function costs nothing."""

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self._get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)

    def __call__(self, request: Any) -> Any:
        if self._is_async:
            return self._respond(request)
        with one_position():
            return self._get_response(request)

    async def _respond(self, request: Any) -> Any:
        with one_position():
            return await self._get_response(request)
