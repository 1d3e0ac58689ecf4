"""Measures how many of real servers' races racewatch finds, and how soon.

The truth is what a server's sanitizer build reports under the same load. It is kept beside that
build, in a .log file; remove the file to get it afresh.
"""

import argparse
import math
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import writers
from sampler import Sampler
from servers import SERVERS, Server, Stage
from tables import print_header, print_row

TRUTH_SECONDS = 60
WARMING_SECONDS = 2
FUNNEL = ["stores_probed", "stores_run", "stores_shared", "stores_held", "holds", "holds_late"]

Truth = dict[str, set[writers.Line]]


@dataclass(frozen=True)
class Run:
    report: dict[str, Any]
    found_after: dict[str, float]  # seconds, for each writer in a race
    missed_at: dict[str, str]  # the stage, for each other writer of the truth

    def addresses(self) -> int:
        return len({race["accesses"][0]["address"] for race in self.report["races"]})

    def first_race(self) -> float:
        return min((race["first_seen_ns"] / 1e9 for race in self.report["races"]), default=math.inf)


@contextmanager
def under_load(server: Server, program: Path) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as folder, closing(Stage(Path(folder))) as stage:
        server.start(stage, program)
        time.sleep(WARMING_SECONDS)
        yield stage
        stage.check()


def log_of(server: Server) -> Path:
    assert server.sanitized
    return server.sanitized.with_suffix(".log")


def truth_of(server: Server) -> Truth:
    if not server.sanitized:
        return {}
    log = log_of(server)
    if not log.exists():
        with under_load(server, server.sanitized) as stage:
            time.sleep(TRUTH_SECONDS)
            stage.check()
            log.write_bytes(stage.log.read_bytes())
    return writers.in_sanitizer_log(log.read_text(errors="replace"), server.own_source)


def build_id(program: Path) -> str:
    notes = subprocess.run(["readelf", "--notes", program], capture_output=True, check=True).stdout
    return re.findall(r"Build ID: (\w+)", notes.decode())[0]


def sample(server: Server, truth: Truth, options: str) -> Run:
    with under_load(server, server.program) as stage:
        coverage = stage.folder / "coverage"
        sampler = Sampler(stage.pid, f"--coverage {coverage} {options}", stage.folder)
        sampler.wait()
        report = sampler.report()
        own_coverage = coverage / f"{build_id(server.program)}.coverage"
        symbols = server.unstripped or server.program
        marks = writers.marks_by_line(own_coverage, symbols) if truth else {}

    found_after: dict[str, float] = {}
    for race in report["races"] if truth else []:
        for seen_ns, writer in writers.in_race(race, server.own_source):
            found_after[writer] = min(found_after.get(writer, math.inf), seen_ns / 1e9)
    missed = truth.keys() - found_after.keys()
    return Run(report, found_after, {name: writers.stage_reached(truth[name], marks) for name in missed})


def seconds(values: list[float]) -> str:
    median = statistics.median(values)
    return "none" if median == math.inf else f"{median:.1f} s"


def print_writers(name: str, truth: Truth, runs: list[Run]) -> None:
    print()
    print_header(f"writer in {name}", "found", "median, when found", "when missed")
    for writer in sorted(truth.keys() | {each for run in runs for each in run.found_after}):
        times = [run.found_after[writer] for run in runs if writer in run.found_after]
        stages = Counter(run.missed_at[writer] for run in runs if writer in run.missed_at)
        print_row(
            writer.rpartition("/")[2] + ("" if writer in truth else " (not the sanitizer's)"),
            f"{len(times)} of {len(runs)}",
            seconds(times) if times else "",
            ", ".join(f"{stage} ({count})" for stage, count in stages.most_common()),
        )


def print_medians(name: str, truth: Truth, runs: list[Run]) -> None:
    def median(values: Iterator[float]) -> float:
        return statistics.median(values)

    found = median(len(truth) - len(run.missed_at) for run in runs)
    print_row(
        name,
        f"{found:g} of {len(truth)}" if truth else "",
        f"{median(run.addresses() for run in runs):g}",
        seconds([run.first_race() for run in runs]),
        f"{median(run.report['stats']['cost'] for run in runs):.2%}",
        *(f"{median(run.report['stats'][key] for run in runs):.0f}" for key in FUNNEL),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/bench recall",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=120, help="of each run")
    parser.add_argument("--recheck", action="store_true", help="give racewatch the sanitizer's log")
    parser.add_argument("record", nargs="*", help="after --, more options for racewatch record")
    arguments = parser.parse_args()
    options = " ".join([f"-d {arguments.seconds}", *arguments.record])

    results = []
    print_header("server", "writers", "addresses", "first race", "cost", *FUNNEL)
    for name in arguments.servers:
        server = SERVERS[name]
        truth = truth_of(server)
        aim = f"--recheck {log_of(server)} " if arguments.recheck and truth else ""
        runs = [sample(server, truth, aim + options) for _ in range(arguments.runs)]
        print_medians(name, truth, runs)
        if truth:
            results.append((name, truth, runs))
    for result in results:
        print_writers(*result)


if __name__ == "__main__":
    main()
