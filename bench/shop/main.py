"""Measures the Django shop with Freshet, beside no cache, django-cacheops and django-cachalot."""

import argparse
import platform
import sys
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import get_args

import dataset
import report
import servers
from lookups import PROBE_RULE, measure_lookups
from replay import Replay, replay, stale_reads
from rig import Contender, run_as
from single_calls import time_single_calls
from workload import SKEW, Planner


@dataclass(frozen=True)
class Size:
    rounds: int
    reads: int
    single_calls: int
    shapes: int
    lookup_writes: int


FULL = Size(rounds=3, reads=3000, single_calls=300, shapes=200, lookup_writes=1000)
SMALL = Size(rounds=1, reads=300, single_calls=20, shapes=10, lookup_writes=20)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench shop",
        description=__doc__,
        epilog="It uses Pagila if FRESHET_SAMPLES names a folder that has it. "
        "Exit status: 0 fine, 1 a target was missed, 2 bad usage or no servers.",
    )
    parser.add_argument("--small", action="store_true", help="a quick run, which fails only on a stale read or no hits")
    parser.add_argument("--seed", type=int, default=1, help="chooses the reads and writes (default: 1)")
    parser.add_argument("--skew", type=float, default=SKEW, help=f"the exponent of popularity (default: {SKEW})")
    parser.add_argument("--orm-only", action="store_true", help="make every write through the ORM, as the peers need")
    return parser.parse_args()


def describe(postgres: servers.Postgres) -> str:
    packages = ["Django", "psycopg2", "redis", "django-cacheops", "django-cachalot"]
    return ", ".join(
        [
            servers.run([servers.freshet_program(), "--version"]),
            f"PostgreSQL {postgres.execute('show server_version').split()[0]} (fsync off)",
            f"Python {platform.python_version()}",
            *(f"{'redis-py' if package == 'redis' else package} {version(package)}" for package in packages),
        ]
    )


def measure(postgres: servers.Postgres, size: Size, seed: int, skew: float, outside_share: float) -> bool:
    print(f"{describe(postgres)}.\n{dataset.load(postgres)}, seed {seed}, Zipf's law with exponent {skew}.", flush=True)

    plan = Planner(postgres, seed, skew).plan(size.reads, outside_share)
    replays: dict[Contender, list[Replay]] = {contender: [] for contender in get_args(Contender)}
    for _ in range(size.rounds):
        for contender, runs in replays.items():
            runs.append(run_as(contender, postgres, partial(replay, plan)))
    report.print_replays(plan, replays)

    uncached, freshet = [], []
    for _ in range(size.rounds):
        uncached.append(run_as("No cache", postgres, partial(time_single_calls, size.single_calls)))
        freshet.append(run_as("Freshet", postgres, partial(time_single_calls, size.single_calls)))
    report.print_single_calls(uncached, freshet)

    planner = Planner(postgres, seed, skew)
    changes = [planner.change() for _ in range(size.lookup_writes)]
    jobs = [partial(measure_lookups, shapes, changes) for shapes in (0, size.shapes)]
    report.print_lookups([run_as("Freshet", postgres, job, PROBE_RULE) for job in jobs])

    if size == SMALL:
        return all(run.hits > 0 and stale_reads(run, replays["No cache"][0]) == 0 for run in replays["Freshet"])
    return report.print_targets(plan, replays, uncached, freshet)


def main() -> int:
    arguments = parse_arguments()
    servers.exit_on_signals()
    try:
        with servers.start_postgres() as postgres:
            size = SMALL if arguments.small else FULL
            if measure(postgres, size, arguments.seed, arguments.skew, 0 if arguments.orm_only else 0.5):
                return 0
    except servers.SetupError as error:
        print(error, file=sys.stderr)
        return 2
    failure = "Freshet served a stale read, or had no hits." if arguments.small else "A target was missed."
    print(failure, file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
