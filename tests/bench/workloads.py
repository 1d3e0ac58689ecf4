"""The programs that the benchmark runs, plain and under their peers, each under a steady load."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
PROGRAMS = BUILD / "bench"
SOURCES = Path(__file__).resolve().parent
START_SECONDS = 60
PEER_REPORT = re.compile(r"WARNING: DATA RACE|ThreadSanitizer: data race|Possible data race")

CADDYFILE = """{
	admin off
	auto_https off
}
http://:PORT {
	bind 127.0.0.1
	reverse_proxy {
		dynamic a localhost BACKEND
	}
}
http://:BACKEND {
	bind 127.0.0.1
	respond "ok"
}
"""
MEMCACHED = "memcached --user root --listen 127.0.0.1 --port PORT --udp-port 0 --threads 4"
# memcached insists on setting its limit on files, to 1,024, and Valgrind keeps 12 for itself.
HELGRIND = "prlimit --nofile=1036 valgrind -q --tool=helgrind"


@dataclass(frozen=True)
class Workload:
    command: str
    protocol: str | None  # of the load generator; None for a program that loads itself
    peer_name: str = ""
    peer_command: str = ""


def stress(kind: str) -> Workload:
    return Workload(f"./stress {kind}", None, "ThreadSanitizer", f"./stress-tsan {kind}")


# Debian has no caddy built with -race, and Helgrind cannot run Go.
WORKLOADS = {
    "go-http": Workload("./server PORT", "http", "-race", "./server-race PORT"),
    "caddy": Workload("caddy run --adapter caddyfile --config CADDYFILE", "http"),
    "memcached": Workload(MEMCACHED, "memcached", "Helgrind", f"{HELGRIND} {MEMCACHED}"),
    "switches": stress("switches"),
    "memcpy": stress("memcpy"),
    "lock": stress("lock"),
    "forks": Workload("./forks alone", None),
    "forks-threaded": Workload("./forks threaded", None),
    "python-forks": Workload(f"/usr/bin/python3 {SOURCES}/forking_server.py PORT", "http/1.0"),
    "postgres": Workload(f"{SOURCES}/postgres.bash FOLDER PORT", "pgbench"),
}


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def status_mb(pid: int, key: str) -> float:
    found = re.search(rf"^{key}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.M)
    return int(found[1]) / 1024 if found else 0


@dataclass(frozen=True)
class Slice:
    seconds: float
    operations: int
    p99_ms: float
    cpu_seconds: float

    @property
    def throughput(self) -> float:
        return self.operations / self.seconds


class Instance:
    """A workload that runs only between resume() and pause()."""

    def __init__(self, command: str, protocol: str | None, folder: Path, rest_us: int = 0) -> None:
        port, backend = str(free_port()), str(free_port())
        caddyfile = folder / f"Caddyfile-{port}"
        caddyfile.write_text(CADDYFILE.replace("PORT", port).replace("BACKEND", backend))
        self.log = folder / f"log-{port}"
        self.environment = {**os.environ, "XDG_DATA_HOME": folder, "XDG_CONFIG_HOME": folder}
        self.processes: list[subprocess.Popen[str]] = []
        command = command.replace("PORT", port).replace("CADDYFILE", str(caddyfile))
        self.pid = self.start(command.replace("FOLDER", str(folder)))
        if protocol:
            self.wait_for_port(int(port))
        if protocol == "pgbench":
            self.start(f"{sys.executable} {SOURCES}/pgbench.py {port}")
        elif protocol:
            self.start(f"./load {protocol} {port} {rest_us}")
        self.answer()
        self.mark = (time.monotonic(), self.cpu_seconds())

    def start(self, command: str) -> int:
        with self.log.open("a") as log:
            process = subprocess.Popen(
                command.split(),
                cwd=PROGRAMS,
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                process_group=0,
            )
        self.processes.append(process)
        return process.pid

    def wait_for_port(self, port: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline and self.processes[0].poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.05)
        raise SystemExit(f"bench: the server did not start:\n{self.log.read_text()}")

    def answer(self) -> str:
        output = self.processes[-1].stdout
        line = output.readline() if output else ""
        if not line:
            raise SystemExit(f"bench: the workload has ended:\n{self.log.read_text()[-2000:]}")
        return line

    def cpu_seconds(self) -> float:
        process_clock = ~self.pid << 3 | 2  # what clock_getcpuclockid() gives
        return time.clock_gettime(process_clock)

    def take_slice(self) -> Slice:
        """What has happened since the last call."""
        print(file=self.processes[-1].stdin, flush=True)
        # A racewatch that has started the workload prints its races there too.
        while not (counts := re.fullmatch(r"(\d+) (\d+)\n", self.answer())):
            continue
        operations, p99_ns = map(int, counts.groups())
        (began, used), self.mark = self.mark, (time.monotonic(), self.cpu_seconds())
        return Slice(self.mark[0] - began, operations, p99_ns / 1e6, self.mark[1] - used)

    def run_for(self, seconds: float) -> Slice:
        self.take_slice()
        time.sleep(seconds)
        return self.take_slice()

    def peer_has_reported(self) -> bool:
        return bool(PEER_REPORT.search(self.log.read_text(errors="replace")))

    def pause(self) -> None:
        for process in self.processes:
            process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        for process in self.processes:
            process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        for process in reversed(self.processes):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
