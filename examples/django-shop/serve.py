"""Starts the shop on throwaway servers, and serves it until it is interrupted."""

import os
import sys

from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application

import servers

WELCOME = """\
The shop is at http://127.0.0.1:{port}/film/1

Reload a page, and its foot soon says that it took 0 queries. Then change a row behind Django's back, and reload again:

  psql {database} -c "update film set rental_rate = 9.99 where film_id = 1"

To see what Freshet is doing:

  {program} status -c {config}

Ctrl-C stops the servers and deletes their data."""


def main() -> None:
    program = servers.freshet_program()
    with servers.start_postgres() as postgres, servers.start_redis() as redis:
        postgres.execute((servers.HERE / "shop.sql").read_text())
        with (
            servers.start_freshet(postgres, redis) as freshet,
            ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as web,
        ):
            os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
            os.environ["SHOP_DATABASE_PORT"] = str(postgres.port)
            os.environ["SHOP_FRESHET_URL"] = freshet.url
            web.set_app(get_wsgi_application())
            welcome = WELCOME.format(
                port=web.server_port, database=postgres.url(), program=program, config=freshet.config
            )
            print(welcome, flush=True)
            web.serve_forever()


if __name__ == "__main__":
    servers.exit_on_signals()
    try:
        main()
    except servers.SetupError as error:
        sys.exit(str(error))
