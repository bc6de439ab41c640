#!/usr/bin/env python3
"""Breaks each rule of the derivation in turn, in a copy of the source, and checks that the property test finds a stale key.

Usage: tests/derive/breaches.py [NAME...]
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "build" / "breaches"
MOST_PAIRS = 100_000


class Breach(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    server: str = "Postgres"


FACTS = "src/derive/facts.cpp"
REFERENCES = "src/derive/references.cpp"
GRAPH = "src/derive/join_graph.cpp"
READS = "src/derive/reads.cpp"
SPELLINGS = "src/derive/spellings.cpp"
QUERIES = "src/postgres/analysis/translator_queries.cpp"

BREACHES = [
    Breach("or-as-and", FACTS, "expr.kind == Expr::Kind::any && expr.operands.size() > 1", "false"),
    Breach("function-of-a-key", FACTS, "Expr::Kind::parameter && wrapper.empty()", "Expr::Kind::parameter"),
    Breach("left-join-as-inner", FACTS, "source.join == Source::Join::inner", "source.join != Source::Join::full"),
    Breach("full-join-as-left", FACTS, "source.join == Source::Join::left", "true"),
    Breach("one-arm-of-a-union", FACTS, "source.combined == Source::Arms::first", "true"),
    Breach("one-operand-of-coalesce", FACTS, "emplace_back(inner.operands.size(), ", "emplace_back(1, "),
    Breach("into-recursion", FACTS, "linked && source->combined != Source::Arms::recursive", "linked"),
    Breach("aggregate-has-rows", FACTS, "if (!select.may_make_rows) std::ranges::move", "std::ranges::move"),
    Breach("through-any-partition", FACTS, "!std::ranges::all_of(select.partitions, has_it)", "false"),
    Breach("only-true-counts", REFERENCES, "linked = filters && expr->kind", "linked = expr->kind"),
    Breach("preserved-side-matches", REFERENCES, "given(preserved ?", "given(preserved && false ?"),
    Breach("full-join-pads-one-side", REFERENCES, "join.join == Source::Join::full", "false"),
    Breach("no-subquery-in-on", REFERENCES, "walk(join.on, true);", ""),
    Breach("no-subquery-in-where", REFERENCES, "walk(select.where, true);", ""),
    Breach("no-subquery-in-outputs", REFERENCES, "walk(select.outputs[index], false);", "continue;"),
    Breach("lookups-are-not-late", GRAPH, "if (rows.size() == 1) return paths;", "return paths;"),
    Breach("later-rows-help", GRAPH, "search(row, &earlier)", "search(row, &all)"),
    Breach("one-column-less", "src/derive/path_finder.cpp", "watched = reads.columns(reference);",
           "watched = reads.columns(reference); found.front().watched.erase(3);"),
    Breach("keys-are-not-read", READS, "visit(key);", "if (key->kind != Expr::Kind::column) visit(key);", "MariaDb"),
    Breach("order-is-not-read", READS, "visit(other);", "if (other->kind != Expr::Kind::column) visit(other);"),
    Breach("union-reads-little", READS, "source.combined != Source::Arms::all", "false"),
    Breach("one-spelling", SPELLINGS, "if (longest) paths.push_back(std::move(*longest));", ""),
    Breach("anchor-may-go", SPELLINGS, "paths.push_back(anchor);", ""),
    Breach("distinct-spellings", "src/derive/lookup.cpp", "!path.types[place]->prints_alike &&", "false &&"),
    Breach("two-domains", "src/derive/derive.cpp", "conflict ? paths_for(parameters) : paths", "paths", "MariaDb"),
    Breach("wider-has-all-columns", "src/derive/entries.cpp", " && counts_as_much(other.first, own)", ""),
    Breach("through-limit", QUERIES, 'query["limitOffset"] || query["limitCount"]', "false"),
    Breach("through-windows", QUERIES, 'select.partitions.push_back(keys(window["partitionClause"]));', ""),
    Breach("right-join-as-left", QUERIES, "if (type == 3) std::swap(join.left, join.right);", ""),
    Breach("no-collations", "src/postgres/analysis/terms.cpp", "result.domain.empty() ||", "true ||"),
    Breach("no-function-bodies", "src/postgres/analysis/translator_calls.cpp", "operands.push_back(std::move(inside));",
           "return;"),
]


def run(*command: str) -> str:
    return subprocess.run(command, cwd=COPY, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_source() -> None:
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        source, target = ROOT / name, COPY / name
        if not target.exists() or target.read_bytes() != source.read_bytes():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)


def seed_that_shows(breach: Breach) -> str | None:
    path = COPY / breach.file
    text = path.read_text()
    if text.count(breach.right) != 1:
        sys.exit(f"{breach.file} does not have exactly one `{breach.right}`. Bring {breach.name} up to date.")
    path.write_text(text.replace(breach.right, breach.wrong))
    try:
        run("cmake", "--build", "--preset", "quick", "--target", "gateway_tests")
    finally:
        path.write_text(text)
    test = subprocess.run(
        [COPY / "build/quick/tests/gateway_tests", f"--gtest_filter=On/DerivedRules.*/{breach.server}"],
        env={**os.environ, "FRESHET_PAIRS": str(MOST_PAIRS)}, stdout=subprocess.PIPE, text=True, check=False)
    stale = re.search(r"^seed (\d+): ", test.stdout, re.MULTILINE)
    if test.returncode != 0 and not stale:
        print(test.stdout)
    return stale[1] if stale else None


def main(names: list[str]) -> int:
    if unknown := set(names) - {breach.name for breach in BREACHES}:
        sys.exit(f"There is no breach {', '.join(sorted(unknown))}.")
    copy_source()
    run("cmake", "--preset", "quick")
    missed = 0
    for breach in BREACHES:
        if not names or breach.name in names:
            seed = seed_that_shows(breach)
            print(f"{breach.name}: {f'a stale key with seed {seed}' if seed else 'NOT FOUND'}", flush=True)
            missed += seed is None
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
