"""The shop's settings, with each cache set up as its own documentation says."""

import os

from shop import settings

DATABASES = settings.DATABASES
DEFAULT_AUTO_FIELD = settings.DEFAULT_AUTO_FIELD
LOGGING = settings.LOGGING
TIME_ZONE = settings.TIME_ZONE
USE_TZ = settings.USE_TZ

INSTALLED_APPS = ["shop"]

match os.environ["SHOP_CONTENDER"]:
    case "Freshet":
        INSTALLED_APPS += ["freshet.django"]
        FRESHET = settings.FRESHET
    case "django-cacheops":
        INSTALLED_APPS += ["cacheops"]
        CACHEOPS_REDIS = os.environ["SHOP_REDIS_URL"]
        CACHEOPS = {"shop.*": {"ops": "all", "timeout": 3600}}
    case "django-cachalot":
        INSTALLED_APPS += ["cachalot"]
        CACHES = {"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": os.environ["SHOP_REDIS_URL"]}}
