"""The two ways in which a change reaches the database."""

import psycopg2
from django.apps import apps
from django.db.models import Model

from servers import Postgres
from workload import KEYS, Change


def model_of(table: str) -> type[Model]:
    model: type[Model] = apps.get_model("shop", table.replace("_", ""))
    return model


def write_with_orm(change: Change) -> None:
    """Uses the calls that send signals, and not `QuerySet.update`, which django-cacheops would not notice."""
    rows = model_of(change.table)._default_manager
    if change.action == "insert":
        rows.create(pk=change.key, **change.values)
    elif change.action == "delete":
        rows.get(pk=change.key).delete()
    else:
        row = rows.get(pk=change.key)
        for column, value in change.values.items():
            setattr(row, column, value)
        row.save(update_fields=list(change.values))


class Outsider:
    """A connection that Django does not know, like that of a console or another service."""

    def __init__(self, postgres: Postgres) -> None:
        connection = psycopg2.connect(postgres.url())
        connection.autocommit = True
        self._cursor = connection.cursor()

    def execute(self, statement: str, *parameters: object) -> None:
        """The statement must change one row."""
        self._cursor.execute(statement, parameters)
        if self._cursor.rowcount != 1:
            raise RuntimeError(f"{self._cursor.query!r} changed {self._cursor.rowcount} rows, and not one")

    def write(self, change: Change) -> None:
        table, key, columns = change.table, KEYS[change.table], list(change.values)
        if change.action == "insert":
            statement = f"insert into {table} ({', '.join([*columns, key])}) values ({'%s, ' * len(columns)}%s)"
        elif change.action == "delete":
            statement = f"delete from {table} where {key} = %s"
        else:
            statement = f"update {table} set {', '.join(f'{column} = %s' for column in columns)} where {key} = %s"
        self.execute(statement, *change.values.values(), change.key)
