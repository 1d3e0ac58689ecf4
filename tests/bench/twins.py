"""Measures the throughput that racewatch takes, finely enough to see one percent.

A shared machine changes speed by a tenth from one second to the next. So two copies of a workload
take turns of 25 ms, each frozen while the other runs, and one of them has racewatch, whose main thread
is frozen with it. In the control, neither has.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from sampler import RACEWATCH, Sampler
from tables import Comparison, interval, print_header, print_row
from workloads import WORKLOADS, Instance, Slice, Workload

TURN_SECONDS = 0.025
LOADING_TURN_SECONDS = 0.75  # a freeze makes the kernel's BPF verifier start again
WARMING_SECONDS = 1.5
START_UP_SECONDS = 11


def cgroup_root() -> Path:
    for line in Path("/proc/mounts").read_text().splitlines():
        if line.split()[2] == "cgroup2":
            return Path(line.split()[1])
    raise SystemExit("bench: no cgroup2 file system is mounted")


class Cgroup:
    def __init__(self, parent: Path) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="racewatch-bench-", dir=parent))

    def write(self, name: str, value: object) -> None:
        (self.path / name).write_text(str(value))

    def members(self, kind: str) -> set[str]:
        return set((self.path / f"cgroup.{kind}").read_text().split())

    def adopt(self, pid: int) -> None:
        with suppress(FileNotFoundError, ProcessLookupError):
            self.write("cgroup.procs", pid)
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                self.adopt(int(child))

    def kill(self) -> None:
        self.write("cgroup.kill", 1)
        while "populated 1" in (self.path / "cgroup.events").read_text():
            time.sleep(0.01)


class Twin:
    def __init__(self, workload: Workload, folder: Path) -> None:
        self.instance = Instance(workload.command, workload.protocol, folder)
        self.workload, self.sampler = Cgroup(cgroup_root()), Cgroup(cgroup_root())
        self.main_threads = Cgroup(self.sampler.path)
        self.main_threads.write("cgroup.type", "threaded")
        self.seconds = 0.0
        for process in self.instance.processes:
            self.workload.adopt(process.pid)
        self.freeze()

    def freeze(self) -> None:
        self.main_threads.write("cgroup.freeze", 1)
        self.workload.write("cgroup.freeze", 1)

    def thaw(self) -> None:
        self.workload.write("cgroup.freeze", 0)
        self.main_threads.write("cgroup.freeze", 0)

    def release_helpers(self) -> None:
        """They only answer the target or the main thread, and each freeze would wake them all."""
        for tid in self.main_threads.members("threads") - self.sampler.members("procs"):
            with suppress(ProcessLookupError):
                self.sampler.write("cgroup.threads", tid)

    def take_turn(self, measuring: bool = False, seconds: float = TURN_SECONDS) -> Slice | None:
        """When measuring, returns the work done in all its turns since the last time."""
        self.release_helpers()
        began = time.monotonic()
        self.thaw()
        time.sleep(seconds * random.uniform(0.8, 1.2))
        work = self.instance.take_slice() if measuring else None
        self.freeze()
        self.seconds += time.monotonic() - began
        if work:
            work, self.seconds = Slice(self.seconds, work.operations, 0, work.cpu_seconds), 0
        return work

    def close(self) -> None:
        self.thaw()
        self.instance.close()
        self.sampler.kill()
        self.workload.kill()
        for cgroup in self.main_threads, self.sampler, self.workload:
            cgroup.path.rmdir()


def alternate(twins: list[Twin], going_on: Callable[[], bool]) -> list[Slice]:
    while going_on():
        for twin in twins:
            twin.take_turn()
    return [work for twin in twins if (work := twin.take_turn(measuring=True))]


def for_seconds(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline


def half_time_budget(percent: float, cores: float) -> float:
    """At which a target that runs half the time earns as much for each second that it runs."""
    return percent * max(cores, 1) / 2 / max(cores / 2, 1)


def compare_launched(workload: Workload, percent: float, seconds: float) -> Comparison:
    """After its start-up, which has an advance. Only the throughput is of use."""
    record = f"{RACEWATCH} record -o /dev/null --budget {half_time_budget(percent, 1):.3f}% --"
    workloads = [replace(workload, command=f"{record} {workload.command}"), workload]
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        twins = [stack.enter_context(closing(Twin(each, Path(name)))) for each in workloads]
        alternate(twins, for_seconds(START_UP_SECONDS))
        treated, plain = alternate(twins, for_seconds(2 * seconds))
        return Comparison(treated, [plain])


def compare(workload: Workload, percent: float, seconds: float, tree: str | None) -> Comparison:
    """From racewatch's start to its exit; a budget of 0 is the control."""
    if percent and tree == "launched":
        return compare_launched(workload, percent, seconds)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        twins = [stack.enter_context(closing(Twin(workload, Path(name)))) for _ in range(2)]
        random.shuffle(twins)
        warm, _ = alternate(twins, for_seconds(WARMING_SECONDS))
        if not percent:
            treated, plain = alternate(twins, for_seconds(2 * seconds))
            return Comparison(treated, [plain])

        budget = half_time_budget(percent, warm.cpu_seconds / warm.seconds)
        options = f"-d {2 * seconds} --budget {budget:.3f}%{' --children' if tree else ''}"
        sampler = Sampler(twins[0].instance.pid, options, Path(name), twins[0].main_threads.path)
        for twin in twins:
            twin.take_turn(seconds=LOADING_TURN_SECONDS)
        treated, plain = alternate(twins, sampler.is_running)
        cpu_seconds, stats = sampler.wait(), sampler.report()["stats"]
        # Its own share is of the time that it was frozen too.
        cost_seconds = stats["cost"] * max(stats["elapsed_ns"], stats["target_cpu_ns"]) / 1e9
        cost = cost_seconds / max(treated.seconds, treated.cpu_seconds)
        return Comparison(treated, [plain], cpu_seconds, cost)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench twins", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument(
        "--budgets", nargs="+", type=float, default=[0, 2], help="in percent; 0 is the control"
    )
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=10, help="that each twin runs in a round")
    parser.add_argument("--tree", choices=["attached", "launched"], help="follow its descendants")
    options = parser.parse_args()

    # The turns must end on time, and what is started from here must not inherit that.
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(10))
    print_header("workload", "budget", "throughput lost", "CPU added", "cost reported")
    for name in options.workloads:
        rounds = [
            [compare(WORKLOADS[name], percent, options.seconds, options.tree) for percent in options.budgets]
            for _ in range(options.rounds)
        ]
        for percent, comparisons in zip(options.budgets, zip(*rounds)):
            print_row(
                name,
                f"{percent:g}%" if percent else "control",
                interval([each.throughput_lost() for each in comparisons]),
                "" if options.tree else interval([each.cpu_added() for each in comparisons]),
                interval([each.reported_cost for each in comparisons]) if percent and not options.tree else "",
            )


if __name__ == "__main__":
    main()
