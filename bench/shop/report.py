"""Prints the figures as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median, quantiles

from lookups import WRITES_PER_SECOND, Lookups
from replay import Replay, ideal_hits, stale_reads
from rig import Contender
from single_calls import FIVE_QUERY_HIT, Timing
from workload import Plan

HIT_TARGET = 0.87
SPEEDUP_TARGET = 3


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{caption}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def _spread(values: list[float], style: str) -> str:
    middle = f"{median(values):{style}}"
    return middle if min(values) == max(values) else f"{middle} ({min(values):{style}} to {max(values):{style}})"


def _speedups(uncached: list[dict[str, Timing]], freshet: list[dict[str, Timing]], case: str) -> list[float]:
    return [one[case].median_seconds / other[case].median_seconds for one, other in zip(uncached, freshet, strict=True)]


def print_replays(plan: Plan, replays: dict[Contender, list[Replay]]) -> None:
    reads, uncached = len(plan.reads), replays["No cache"][0]
    rows = [
        [
            contender,
            _spread([stale_reads(run, uncached) for run in runs], ",.0f"),
            _spread([run.hits / reads for run in runs], ".1%"),
            _spread([reads / run.seconds for run in runs], ",.0f"),
            f"{median(run.database_cpu for run in runs):.2f} s",
            f"{median(run.cache_cpu for run in runs):.2f} s",
        ]
        for contender, runs in replays.items()
    ]
    _table(
        f"{reads:,} reads of {len(set(plan.reads))} different pages, and {len(plan.steps) - reads} writes:",
        ["", "Stale reads", "Hits", "Pages a second", "Database's CPU", "Redis's and Freshet's CPU"],
        [*rows, ["An ideal cache", "0", f"{ideal_hits(plan, uncached) / reads:.1%}", "", "", ""]],
    )


def print_single_calls(uncached: list[dict[str, Timing]], freshet: list[dict[str, Timing]]) -> None:
    rows = [
        [
            case,
            f"{median(run[case].median_seconds for run in uncached) * 1000:.2f} ms",
            f"{median(run[case].median_seconds for run in freshet) * 1000:.2f} ms",
            f"{median(run[case].hit_share for run in freshet):.0%}",
            _spread(_speedups(uncached, freshet, case), ".2f"),
        ]
        for case in uncached[0]
    ]
    _table("The median call, with `latest`:", ["", "No cache", "Freshet", "Hits", "Times as fast"], rows)


def print_lookups(runs: list[Lookups]) -> None:
    rows = [
        [
            str(run.shapes),
            f"{run.database_cpu_per_write * 1000:.2f} ms",
            f"{median(run.delete_seconds) * 1000:.2f} ms",
            f"{quantiles(run.delete_seconds, n=100, method='inclusive')[98] * 1000:.2f} ms",
        ]
        for run in runs
    ]
    _table(
        f"{len(runs[0].delete_seconds):,} writes at up to {WRITES_PER_SECOND} a second, "
        "each followed at once by an UPDATE under an ordinary rule:",
        ["Shapes in use", "Database's CPU for the two", "UPDATE to key gone: median", "p99"],
        rows,
    )


def print_targets(
    plan: Plan,
    replays: dict[Contender, list[Replay]],
    uncached: list[dict[str, Timing]],
    freshet: list[dict[str, Timing]],
) -> bool:
    """Returns whether Freshet met them all."""
    seconds = {contender: median(run.seconds for run in runs) for contender, runs in replays.items()}
    targets = {
        "No stale read": not any(stale_reads(run, replays["No cache"][0]) for run in replays["Freshet"]),
        f"{HIT_TARGET:.0%} hits": median(run.hits for run in replays["Freshet"]) >= HIT_TARGET * len(plan.reads),
        "More pages a second than both peers": (
            seconds["Freshet"] < min(seconds["django-cacheops"], seconds["django-cachalot"])
        ),
        f"A hit on five queries at {SPEEDUP_TARGET} times no cache": (
            median(_speedups(uncached, freshet, FIVE_QUERY_HIT)) >= SPEEDUP_TARGET
        ),
    }
    rows = [[target, "Met" if is_met else "**Missed**"] for target, is_met in targets.items()]
    _table("Freshet's targets:", ["Target", "Result"], rows)
    return all(targets.values())
