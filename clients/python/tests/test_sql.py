import datetime
import uuid
from decimal import Decimal

import pytest

from freshet._parameters import translate
from freshet._reasons import Refusal
from freshet._statements import ANYTHING, Effect, effects_of

ID = "00000000-0000-0000-0000-000000000001"
UNSURE = Effect.READS | Effect.CALLS


@pytest.mark.parametrize(
    ("sql", "values", "expected", "parameters"),
    [
        ("a = %s and b like 'x%%'", ["it's"], "a = $1 and b like 'x%'", ["it's"]),
        ("b like 'x%'", None, "b like 'x%'", []),
        ("%(a)s, %(b)s, %(a)s", {"a": "x", "b": True}, "$1, TRUE, $2", ["x", "x"]),
        ("1-%s, %s, %s", [-5, Decimal("2.50"), float("nan")], "1- -5, 2.50, NULL", []),
        ("%s, %s, %s", [None, b"x", {"json": 1}], "NULL, NULL, NULL", []),
        ("%s, %s::UUID", [uuid.UUID(ID)] * 2, "$1::uuid, $2::UUID", [ID, ID]),
        ("%s", [datetime.datetime(2020, 1, 2)], "$1::timestamp", ["2020-01-02 00:00:00"]),
        ("any(%s) in %s", [[1, 2], (3, "x")], "any(ARRAY[1, 2]) in (3, $1)", ["x"]),
        ("any(%s), any(%s)", [['a"\\', "NULL"], []], "any($1), any($2)", ['{"a\\"\\\\","NULL"}', "{}"]),
        ("%s", [type("Lowered", (str,), {})("A")], "NULL", []),
    ],
)
def test_parameters_for_postgres(sql, values, expected, parameters):
    assert translate(sql, values, True, False) == (expected.encode(), [text.encode() for text in parameters])


def test_numbered_parameters_are_renumbered_outside_quotes():
    sql = "select '$1', $$ $2 $$, $2::VARCHAR, $1::INTEGER"
    assert translate(sql, (7, "x"), True, True) == (b"select '$1', $$ $2 $$, $1::VARCHAR, 7::INTEGER", [b"x"])


def test_parameters_for_mysql():
    assert translate("%s, %s, %s in %s", ["12", "a", 3, [1, 2]], False, False) == (b"'12', ?, 3 in (1, 2)", [b"a"])


@pytest.mark.parametrize(("sql", "values"), [("%s", []), ("$1", [1]), ("%d", [1]), ("%(a)s", {}), ("%s", ["\ud800"])])
def test_parameters_that_do_not_fit_are_refused(sql, values):
    with pytest.raises(Refusal):
        translate(sql, values, True, False)


@pytest.mark.parametrize(
    ("sql", "is_postgres", "effects"),
    [
        ("(SELECT COUNT(*), \"update\" FROM t WHERE a IN (1) AND b = '; delete') -- f(x)", True, Effect.READS),
        ("select $x$ into $x$, e'\\' f(', cast(a as money(2))", True, Effect.READS),
        ("select `into`, 'a\\' f(' # g()", False, Effect.READS),
        ("select 'a\\', f()", True, UNSURE),
        ('select "f"(1)', True, UNSURE),
        ("select mine.count(1)", True, UNSURE),
        ("select 1 /*!80000 , f() */", False, UNSURE),
        ("select * from t for no key update", True, Effect.WRITES),
        ("select * from t lock in share mode", False, Effect.WRITES),
        ("select 1 into t", True, ANYTHING),
        ("call f()", False, ANYTHING),
        ("begin not atomic select 1", False, ANYTHING),
        ("SAVEPOINT a", True, Effect.NONE),
        ("ROLLBACK TO SAVEPOINT a", True, Effect.REWINDS),
        ("commit;", True, Effect.ENDS),
        ("commit and chain", True, Effect.BEGINS | Effect.WRITES),
        ("commit; begin", True, Effect.BEGINS | Effect.WRITES),
        ("insert into t values (1); set role a", True, ANYTHING),
    ],
)
def test_effects(sql, is_postgres, effects):
    assert effects_of(sql, is_postgres) == effects
