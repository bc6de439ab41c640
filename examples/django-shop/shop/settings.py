import os
import secrets

INSTALLED_APPS = ["shop", "freshet.django"]
FRESHET = {"URL": os.environ["SHOP_FRESHET_URL"]}
# Optional. With it, all the cached calls of one request share one check of the database's position.
MIDDLEWARE = ["freshet.django.PositionMiddleware"]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "127.0.0.1",
        "PORT": os.environ["SHOP_DATABASE_PORT"],
        "USER": "postgres",
        "NAME": "shop",
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
TIME_ZONE = "UTC"
USE_TZ = True

ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "shop.urls"
SECRET_KEY = secrets.token_hex()
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]

# Without DEBUG, Django would print neither a page's exception nor why a function was not cached.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}
