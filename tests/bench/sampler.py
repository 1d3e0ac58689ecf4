"""A `racewatch record` that a benchmark starts, looks at and ends."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from workloads import BUILD

RACEWATCH = BUILD / "racewatch"
RACE_FOUND = 66


class Sampler:
    def __init__(self, target: int, options: str, folder: Path, cgroup: Path | None = None) -> None:
        self.recording = folder / "racewatch.data"
        self.log = folder / "racewatch.log"
        command = [str(RACEWATCH), "record", "-p", str(target), "-o", str(self.recording)]
        if cgroup:
            command = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(cgroup), *command]
        self.began = time.monotonic()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command + options.split(), stdout=log, stderr=log)
        self.pid = self.process.pid

    def age(self) -> float:
        return time.monotonic() - self.began

    def is_running(self) -> bool:
        return not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    def children(self) -> list[int]:
        return list(map(int, Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()))

    def count(self, folder: str) -> int:
        return len(os.listdir(f"/proc/{self.pid}/{folder}"))

    def has_link(self) -> bool:
        with suppress(FileNotFoundError):
            descriptors = Path(f"/proc/{self.pid}/task").glob("*/fd/*")
            return any("bpf_link" in os.readlink(descriptor) for descriptor in descriptors)
        return False

    def wait_for_first_probe(self) -> float:
        while not self.has_link() and self.age() < 60:
            time.sleep(0.005)
        return self.age()

    def wait(self) -> float:
        """Returns the CPU time that it used, with its watchdog's."""
        _, status, usage = os.wait4(self.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode not in (0, RACE_FOUND):
            raise SystemExit(f"bench: racewatch failed:\n{self.log.read_text()}")
        return usage.ru_utime + usage.ru_stime

    def interrupt(self) -> float:
        """Returns how long it took to exit."""
        asked = time.monotonic()
        os.kill(self.pid, signal.SIGINT)
        self.wait()
        return time.monotonic() - asked

    def report(self) -> dict[str, Any]:
        command = [str(RACEWATCH), "report", "--format", "json", str(self.recording)]
        report: dict[str, Any] = json.loads(
            subprocess.run(command, capture_output=True, check=False).stdout
        )
        return report

    def first_race_seconds(self) -> float | None:
        return min((race["first_seen_ns"] / 1e9 for race in self.report()["races"]), default=None)
