from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.core.signals import setting_changed

from .. import _threads
from . import _hooks, _source


class FreshetConfig(AppConfig):  # type: ignore[misc]
    name = "freshet.django"
    label = "freshet"

    def ready(self) -> None:
        _source.configure()
        _hooks.install()
        _threads.install()
        setting_changed.connect(_configure_again)
        checks.register(_check_routers)


def _configure_again(setting: str, **_: Any) -> None:
    if setting == "FRESHET":
        _source.configure()


def _check_routers(**_: Any) -> list[Any]:
    if not settings.DATABASE_ROUTERS or "VARY" in settings.FRESHET:
        return []
    return [
        checks.Warning(
            "A cached value is served without asking DATABASE_ROUTERS.",
            hint='If a router chooses by tenant, have FRESHET["VARY"] give the tenant. Otherwise set it to None.',
            id="freshet.W001",
        )
    ]
