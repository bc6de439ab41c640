"""Starts the shop as a user would, and reads its pages over HTTP."""

import contextlib
import re
import socket
import subprocess
import unittest
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

# A page, a change that is made outside Django, and what the page must then show.
CASES = [
    ("/film/1", "update film set rental_rate = 12.34 where film_id = 1", "$12.34"),
    ("/film/2", "insert into inventory (film_id, store_id) values (2, 1)", "Copies: 5."),
    ("/film/3", "update actor set last_name = 'Renamed'", "Renamed"),
    ("/category/1/2", "update film set rental_rate = 56.78", "$56.78"),
    ("/actor/1", "update film set release_year = 1901", "1901"),
    ("/customer/1", "update rental set rental_date = '1999-05-01' where customer_id = 1", "1999"),
]


class Shop:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        welcome = ""
        while "Ctrl-C" not in welcome and (line := process.stdout.readline()):
            welcome += line
        found = re.search(r"(http://[^/]+).*psql (\S+).*\n  ([^\n]+) status -c (\S+)", welcome, re.DOTALL)
        assert found, f"The shop did not start: {welcome}"
        self.address, self.database, self.freshet, self.config = found.groups()

    def get(self, path: str) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.address + path, timeout=30) as response:
            return str(response.read().decode())

    def sync(self) -> None:
        subprocess.run([self.freshet, "sync", "-c", self.config], check=True, stdout=subprocess.DEVNULL)

    def psql(self, statement: str) -> None:
        subprocess.run(["psql", "-Xq", self.database, "-c", statement], check=True)


class ShopTest(unittest.TestCase):
    def test_hits_shows_outside_changes_and_cleans_up(self) -> None:
        with contextlib.ExitStack() as stack:
            command = [Path(__file__).resolve().with_name("run")]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            shop = Shop(process)
            self.assertIn("took 5 queries", shop.get("/"))
            for path, change, text in CASES:
                with self.subTest(path):
                    self.check_page(shop, path, change, text)
            with self.assertRaisesRegex(urllib.error.HTTPError, "404"):
                shop.get("/film/1001")

        self.assertFalse(Path(shop.config).exists())
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(shop.database).port))

    def check_page(self, shop: Shop, path: str, change: str, text: str) -> None:
        # The first call makes its queries' shapes known, and the second is stored.
        shop.get(path)
        shop.sync()
        shop.get(path)
        hit = shop.get(path)
        self.assertIn("took 0 queries", hit)
        self.assertNotIn(text, hit)

        shop.psql(change)
        self.assertIn(text, shop.get(path))


if __name__ == "__main__":
    unittest.main()
