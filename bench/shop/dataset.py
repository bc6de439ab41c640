"""The shop's data: Pagila if it is at hand, or else the example's made-up rows."""

import gzip
import os
from pathlib import Path

from servers import HERE, Postgres

# What Django's migrations would have given these tables: a key of one column, and an index for each foreign key.
ADAPT_PAGILA = """
alter table film_actor add id serial unique;
alter table film_category add id serial unique;
create index on film_category (category_id);
create index on inventory (film_id);
create index on rental (customer_id);
"""


def load(postgres: Postgres) -> str:
    """Fills the database that `restore` copies, and returns the data's name."""
    postgres.execute("create database original")
    samples = os.environ.get("FRESHET_SAMPLES")
    if samples and (schema := Path(samples, "pagila-schema.sql")).exists():
        rows = gzip.decompress(Path(samples, "pagila-data.sql.gz").read_bytes()).decode()
        name, scripts = "Pagila", [schema.read_text(), rows, ADAPT_PAGILA]
    else:
        name, scripts = "Generated data", [(HERE / "shop.sql").read_text()]
    for script in [*scripts, "vacuum (freeze, analyze)"]:
        postgres.execute(script, "original")
    return name


def restore(postgres: Postgres) -> None:
    """Makes `shop` a new copy. That also drops the replication slot of a Freshet that has stopped."""
    postgres.execute("drop database shop; create database shop template original; checkpoint", "postgres")


def digest(postgres: Postgres, tables: list[str]) -> str:
    """Sums up the tables' rows, but for the columns that Pagila's triggers fill from the clock."""
    row = "(to_jsonb(t) - 'last_update')::text"
    return postgres.execute("".join(f"select sum(hashtext({row})) from {table} t;" for table in tables))
