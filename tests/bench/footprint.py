"""Measures racewatch's own time and memory, at default settings.

race    the time to confirm caddy's race
soak    a long run on caddy at about 500 requests a second, and its memory as it goes
exit    the time until a saturated caddy is free of every tripwire, after each signal
scale   targets with more and more threads, and more and more code
"""

import argparse
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from sampler import Sampler
from tables import print_header, print_row
from workloads import BUILD, WORKLOADS, Instance, status_mb

LONGEST_SEARCH = "-d 300s --halt-on-race"
FILLING_SECONDS = 18  # at --budget 100%, until the tripwires have begun to rotate
TEXT_DIFF = BUILD / "targets" / "text-diff"
SCALE_TARGETS = [
    "../targets/crowd 20",
    "../targets/crowd 200",
    "../targets/crowd 2000",
    "../targets/shapes tree racy",
    "../targets/shapes-large tree racy",
    "./shapes-huge tree racy",
]


def caddy(folder: Path, rest_us: int = 0) -> Instance:
    return Instance(WORKLOADS["caddy"].command, WORKLOADS["caddy"].protocol, folder, rest_us)


def patched_mb(pid: int) -> float:
    """The private copies of code, which is what probes add to a target."""
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    return sum(map(int, re.findall(r" r-xp .*?^Anonymous: *(\d+)", smaps, re.M | re.S))) / 1024


def race(options: argparse.Namespace, folder: Path) -> None:
    times = []
    for _ in range(options.runs):
        with closing(caddy(folder)) as instance:
            sampler = Sampler(instance.pid, LONGEST_SEARCH, folder)
            sampler.wait()
            report = sampler.report()
        found = any(each["verdict"] == "confirmed" for each in report["races"])
        times.append(report["stats"]["elapsed_ns"] / 1e9 if found else float("inf"))
        is_known = re.search("fillHost|provisionUpstream", str(report))
        print(f"{times[-1]:.1f} s", "" if is_known else "(not the known race)", flush=True)
    print(f"median {statistics.median(times):.1f} s, slowest {max(times):.1f} s")


def soak(options: argparse.Namespace, folder: Path) -> None:
    with closing(caddy(folder, rest_us=2000)) as instance:
        sampler = Sampler(instance.pid, "", folder)
        print(f"first probe after {sampler.wait_for_first_probe():.2f} s\n")
        print_header("minutes", "stores probed", "racewatch", "files, threads", "added", "cost")
        for tenth in range(1, 11):
            time.sleep(max(options.minutes * 6 * tenth - sampler.age(), 0))
            stats = sampler.report()["stats"]
            print_row(
                f"{sampler.age() / 60:.1f}",
                f"{stats['stores_probed']} of {stats['stores_known']}",
                f"{status_mb(sampler.pid, 'VmRSS'):.1f} MB",
                f"{sampler.count('fd')}, {sampler.count('task')}",
                f"{patched_mb(instance.pid):.1f} MB",
                f"{stats['cost']:.2%}",
            )
        print(f"\nexit took {sampler.interrupt():.2f} s")


def exit_time(_: argparse.Namespace, folder: Path) -> None:
    print_header("signal", "stores probed", "first probe", "added", "target free after")
    endings = [(number, False) for number in (signal.SIGINT, signal.SIGKILL, signal.SIGSTOP)]
    for number, with_watchdog in [*endings, (signal.SIGKILL, True)] * 2:
        with closing(caddy(folder)) as instance:
            sampler = Sampler(instance.pid, "--budget 100%", folder)
            first = sampler.wait_for_first_probe()
            time.sleep(FILLING_SECONDS)
            probed, added = sampler.report()["stats"]["stores_probed"], patched_mb(instance.pid)
            asked = time.monotonic()
            for pid in [*(sampler.children() if with_watchdog else []), sampler.pid]:
                os.kill(pid, number)
            sampler.process.wait()
            while subprocess.run([TEXT_DIFF, str(instance.pid)], capture_output=True).returncode:
                time.sleep(0.05)
            took = time.monotonic() - asked
            name = number.name + (", with its watchdog" if with_watchdog else "")
            print_row(name, str(probed), f"{first:.2f} s", f"{added:.1f} MB", f"{took:.2f} s")


def scale(options: argparse.Namespace, folder: Path) -> None:
    print_header("target", "size", "loading", "memory", "first race", "cost")
    for command in SCALE_TARGETS:
        with closing(Instance(command, None, folder)) as instance:
            size_mb = Path(f"/proc/{instance.pid}/exe").stat().st_size / 1e6
            sampler = Sampler(instance.pid, "", folder)
            time.sleep(options.seconds)
            memory_mb = status_mb(sampler.pid, "VmHWM")
            sampler.interrupt()
        stats, first = sampler.report()["stats"], sampler.first_race_seconds()
        print_row(
            Path(command).name,
            f"{size_mb:.2f} MB",
            f"{stats['loading_ns'] / 1e6:.0f} ms",
            f"{memory_mb:.0f} MB",
            "none" if first is None else f"{first:.1f} s",
            f"{stats['cost']:.2%}",
        )


def main() -> None:
    measures = {"race": race, "soak": soak, "exit": exit_time, "scale": scale}
    parser = argparse.ArgumentParser(
        prog="scripts/bench footprint",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("measure", nargs="?", choices=measures, help="all, if none is named")
    parser.add_argument("--runs", type=int, default=10, help="for race")
    parser.add_argument("--minutes", type=float, default=30, help="for soak")
    parser.add_argument("--seconds", type=float, default=60, help="for each target of scale")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.measure] if options.measure else measures:
            measures[name](options, Path(folder))


if __name__ == "__main__":
    main()
