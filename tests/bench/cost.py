"""Measures what racewatch costs each workload, and what its peer does.

One process of a workload runs throughout. Each treatment (racewatch at some budget, the peer, or
nothing at all, as a control) is compared with the plain slices just before and after it, in an
order that is shuffled for every round.
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sampler import Sampler
from workloads import WORKLOADS, Instance, Slice, Workload, print_header, print_row, status_mb

SETTLING_SECONDS = 1.1  # the kernel takes a second to unhook perf from the scheduler
PEER_SECONDS = 2
PEER_ROUNDS = 3
PEER_PATIENCE_SECONDS = 10

# Student's t for a two-sided 95% interval, by degrees of freedom.
STUDENT = {1: 12.71, 2: 4.3, 3: 3.18, 4: 2.78, 5: 2.57, 7: 2.36, 9: 2.26, 14: 2.14, 29: 2.05}

COLUMNS = [
    "workload",
    "under",
    "throughput lost",
    "CPU added",
    "cost reported",
    "p99, plain",
    "p99",
    "memory",
    "first race",
]


@dataclass
class Outcome:
    slice: Slice
    tool_cpu_seconds: float = 0
    memory: tuple[float, float] = (0, 0)  # in MB: the target's, and the tool's beside it
    reported_cost: float | None = None
    first_race_seconds: float | None = None


@dataclass
class Comparison:
    treated: Outcome
    plain: tuple[Slice, Slice]

    def throughput_lost(self) -> float:
        plain = statistics.mean(each.throughput for each in self.plain)
        return 1 - self.treated.slice.throughput / plain

    def cpu_added(self) -> float:
        """For the same work, with the tool's own, as a share of the budget's base."""
        treated = self.treated.slice
        each = statistics.mean(plain.cpu_seconds / plain.operations for plain in self.plain)
        needed = each * treated.operations
        used = treated.cpu_seconds + self.treated.tool_cpu_seconds
        return (used - needed) / max(needed, treated.seconds)


def under_racewatch(instance: Instance, budget: str, seconds: float, folder: Path) -> Outcome:
    """From its start to its exit, so that loading, attaching and detaching all count."""
    instance.take_slice()
    sampler = Sampler(instance.pid, f"-d {seconds} --budget {budget}", folder)
    time.sleep(seconds * 0.9)
    memory = status_mb(instance.pid, "VmRSS"), status_mb(sampler.pid, "VmHWM")
    cpu_seconds = sampler.wait()
    treated = instance.take_slice()
    cost, first = sampler.report()["stats"]["cost"], sampler.first_race_seconds()
    time.sleep(SETTLING_SECONDS)
    return Outcome(treated, cpu_seconds, memory, cost, first)


def under_peer(instance: Instance, workload: Workload, folder: Path) -> Outcome:
    instance.pause()
    began = time.monotonic()
    with closing(Instance(workload.peer_command, workload.protocol, folder)) as peer:
        while not peer.peer_has_reported() and time.monotonic() < began + PEER_PATIENCE_SECONDS:
            time.sleep(0.05)
        first = time.monotonic() - began if peer.peer_has_reported() else None
        time.sleep(SETTLING_SECONDS)
        treated = peer.run_for(PEER_SECONDS)
        memory = status_mb(peer.pid, "VmRSS"), 0.0
    instance.resume()
    time.sleep(SETTLING_SECONDS)
    return Outcome(treated, memory=memory, first_race_seconds=first)


def compare(workload: Workload, options: argparse.Namespace) -> dict[str, list[Comparison]]:
    treatments = ["control", *options.budgets]
    peers = [workload.peer_name] if workload.peer_name and options.peers else []
    comparisons: dict[str, list[Comparison]] = {name: [] for name in treatments + peers}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with closing(Instance(workload.command, workload.protocol, folder)) as instance:
            time.sleep(SETTLING_SECONDS)
            before = instance.run_for(options.plain_seconds)
            for number in range(options.rounds):
                order = treatments + (peers if number < PEER_ROUNDS else [])
                for treatment in random.sample(order, len(order)):
                    if treatment in peers:
                        outcome = under_peer(instance, workload, folder)
                    elif treatment == "control":
                        plain = instance.run_for(options.seconds)
                        outcome = Outcome(plain, memory=(status_mb(instance.pid, "VmRSS"), 0))
                    else:
                        outcome = under_racewatch(instance, treatment, options.seconds, folder)
                    after = instance.run_for(options.plain_seconds)
                    comparisons[treatment].append(Comparison(outcome, (before, after)))
                    before = after
    return comparisons


def interval(shares: list[float]) -> str:
    text = f"{statistics.mean(shares):.1%}"
    if len(shares) < 2:
        return text
    student = STUDENT[max(freedom for freedom in STUDENT if freedom < len(shares))]
    return f"{text} ± {100 * student * statistics.stdev(shares) / len(shares) ** 0.5:.1f}"


def first_race(outcomes: list[Outcome]) -> str:
    times = [each.first_race_seconds for each in outcomes if each.first_race_seconds is not None]
    found = f"{len(times)} of {len(outcomes)}"
    return f"{statistics.median(times):.1f} s ({found})" if times else found


def row(workload: str, treatment: str, comparisons: list[Comparison]) -> list[str]:
    outcomes = [each.treated for each in comparisons]
    costs = [each.reported_cost for each in outcomes if each.reported_cost is not None]
    target_mb, tool_mb = map(statistics.median, zip(*(each.memory for each in outcomes)))
    plain_p99 = statistics.median(plain.p99_ms for each in comparisons for plain in each.plain)
    return [
        workload,
        f"racewatch {treatment}" if costs else treatment,
        interval([each.throughput_lost() for each in comparisons]),
        interval([each.cpu_added() for each in comparisons]),
        f"{statistics.mean(costs):.2%}" if costs else "",
        f"{plain_p99:.3g} ms",
        f"{statistics.median(each.slice.p99_ms for each in outcomes):.3g} ms",
        f"{target_mb:.0f} + {tool_mb:.0f} MB" if tool_mb else f"{target_mb:.0f} MB",
        "" if treatment == "control" else first_race(outcomes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench cost", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--budgets", nargs="+", default=["2%"], metavar="PERCENT")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=10, help="of each treatment")
    parser.add_argument("--plain-seconds", type=float, default=3, help="between two treatments")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()

    print_header(*COLUMNS)
    for name in options.workloads:
        for treatment, comparisons in compare(WORKLOADS[name], options).items():
            print_row(*row(name, treatment, comparisons))


if __name__ == "__main__":
    main()
