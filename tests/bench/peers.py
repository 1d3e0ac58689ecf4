"""Sets racewatch beside its peers: throughput, latency, memory and the time to a first race.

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
from tables import Comparison, interval, print_header, print_row
from workloads import WORKLOADS, Instance, Slice, Workload, status_mb

SETTLING_SECONDS = 1.1  # the kernel takes a second to unhook perf from the scheduler
PEER_SECONDS = 2
PEER_ROUNDS = 3
PEER_PATIENCE_SECONDS = 10

COLUMNS = [
    "workload",
    "under",
    "throughput lost",
    "cost reported",
    "p99, plain",
    "p99",
    "memory",
    "first race",
]


@dataclass
class Outcome:
    slice: Slice
    memory: tuple[float, float] = (0, 0)  # in MB: the target's, and the tool's beside it
    reported_cost: float | None = None
    first_race_seconds: float | None = None


Trial = tuple[Outcome, Comparison]


def under_racewatch(instance: Instance, budget: str, seconds: float, folder: Path) -> Outcome:
    """From its start to its exit, so that loading, attaching and detaching all count."""
    instance.take_slice()
    sampler = Sampler(instance.pid, f"-d {seconds} --budget {budget}%", folder)
    time.sleep(seconds * 0.9)
    memory = status_mb(instance.pid, "VmRSS"), status_mb(sampler.pid, "VmHWM")
    sampler.wait()
    treated = instance.take_slice()
    cost, first = sampler.report()["stats"]["cost"], sampler.first_race_seconds()
    time.sleep(SETTLING_SECONDS)
    return Outcome(treated, memory, cost, first)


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


def compare(workload: Workload, options: argparse.Namespace) -> dict[str, list[Trial]]:
    treatments = ["control", *options.budgets]
    peers = [workload.peer_name] if workload.peer_name and options.peers else []
    trials: dict[str, list[Trial]] = {name: [] for name in treatments + peers}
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
                    comparison = Comparison(outcome.slice, [before, after])
                    trials[treatment].append((outcome, comparison))
                    before = after
    return trials


def first_race(outcomes: list[Outcome]) -> str:
    times = [each.first_race_seconds for each in outcomes if each.first_race_seconds is not None]
    found = f"{len(times)} of {len(outcomes)}"
    return f"{statistics.median(times):.1f} s ({found})" if times else found


def row(workload: str, treatment: str, trials: list[Trial]) -> list[str]:
    outcomes = [outcome for outcome, _ in trials]
    comparisons = [comparison for _, comparison in trials]
    costs = [each.reported_cost for each in outcomes if each.reported_cost is not None]
    target_mb, tool_mb = map(statistics.median, zip(*(each.memory for each in outcomes)))
    plain_p99 = statistics.median(plain.p99_ms for each in comparisons for plain in each.plain)
    return [
        workload,
        f"racewatch {treatment}%" if costs else treatment,
        interval([each.throughput_lost() for each in comparisons]),
        f"{statistics.mean(costs):.2%}" if costs else "",
        f"{plain_p99:.3g} ms",
        f"{statistics.median(each.slice.p99_ms for each in outcomes):.3g} ms",
        f"{target_mb:.0f} + {tool_mb:.0f} MB" if tool_mb else f"{target_mb:.0f} MB",
        "" if treatment == "control" else first_race(outcomes),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench peers", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--budgets", nargs="+", default=["2"], metavar="PERCENT")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=10, help="of each treatment")
    parser.add_argument("--plain-seconds", type=float, default=3, help="between two treatments")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()

    print_header(*COLUMNS)
    for name in options.workloads:
        for treatment, trials in compare(WORKLOADS[name], options).items():
            print_row(*row(name, treatment, trials))


if __name__ == "__main__":
    main()
