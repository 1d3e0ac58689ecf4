"""Real servers, each under a load that makes it race."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from workloads import CADDYFILE, PROGRAMS, START_SECONDS, free_port

FOR_EVER = 86400
NATS_CONFIGURATION = """
listen: "127.0.0.1:PORT"
jetstream { store_dir: "FOLDER" }
accounts { APP { jetstream: enabled, users: [{user: app, password: app}] } }
"""


class Stage:
    """A server, which is the first process started, and its load."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "server.log"
        self.processes: list[subprocess.Popen[bytes]] = []

    @property
    def pid(self) -> int:
        return self.processes[0].pid

    def spawn(self, *command: object) -> subprocess.Popen[bytes]:
        folders = {"XDG_DATA_HOME": self.folder, "XDG_CONFIG_HOME": self.folder}
        with self.log.open("a") as log:
            return subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env={**os.environ, **folders},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                process_group=0,
            )

    def start(self, *command: object) -> None:
        self.processes.append(self.spawn(*command))

    def run(self, *command: object) -> None:
        if self.spawn(*command).wait():
            self.fail(f"{command[0]} failed")

    def wait_for(self, address: str | tuple[str, int]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.check()
            family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
            with socket.socket(family) as client:
                if client.connect_ex(address) == 0:
                    return
            time.sleep(0.05)
        self.fail("the server did not start")

    def check(self) -> None:
        for process in self.processes:
            if process.poll() is not None:
                self.fail(f"{process.args!r} has ended")

    def fail(self, what: str) -> None:
        raise SystemExit(f"bench: {what}:\n{self.log.read_text(errors='replace')[-2000:]}")

    def close(self) -> None:
        for process in reversed(self.processes):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def nats(stage: Stage, program: Path) -> None:
    port, configuration = free_port(), stage.folder / "nats.conf"
    configuration.write_text(
        NATS_CONFIGURATION.replace("PORT", str(port)).replace("FOLDER", str(stage.folder))
    )
    stage.start(program, "--config", configuration)
    stage.wait_for(("127.0.0.1", port))
    stage.start(PROGRAMS / "load-nats", f"nats://127.0.0.1:{port}", FOR_EVER)
    stage.start("sh", "-c", f"while sleep 1 && kill -HUP {stage.pid}; do :; done")


def memcached(stage: Stage, program: Path) -> None:
    port = free_port()
    options = f"--user root --listen 127.0.0.1 --port {port} --udp-port 0 --threads 4"
    # ThreadSanitizer cannot find room for its shadow under a new kernel's randomisation.
    stage.start("setarch", "--addr-no-randomize", program, *options.split())
    stage.wait_for(("127.0.0.1", port))
    stage.start(PROGRAMS / "load-memcached", port, FOR_EVER)


def mariadb(stage: Stage, program: Path) -> None:
    path = str(stage.folder / "socket")
    common = ["--no-defaults", "--user=root", f"--datadir={stage.folder / 'data'}"]
    stage.run("mariadb-install-db", *common, "--auth-root-authentication-method=normal")
    options = ["--skip-networking", f"--socket={path}", "--innodb-flush-log-at-trx-commit=0"]
    stage.start(program, *common, *options)
    stage.wait_for(path)
    sysbench = ["sysbench", "oltp_read_write", "--tables=2", "--table-size=5000"]
    sysbench += [f"--mysql-socket={path}", "--mysql-user=root", "--mysql-db=test"]
    stage.run(*sysbench, "prepare")
    stage.start(*sysbench, "--threads=8", f"--time={FOR_EVER}", "run")


def caddy(stage: Stage, program: Path) -> None:
    port, caddyfile = free_port(), stage.folder / "Caddyfile"
    caddyfile.write_text(CADDYFILE.replace("PORT", str(port)).replace("BACKEND", str(free_port())))
    stage.start(program, "run", "--adapter", "caddyfile", "--config", caddyfile)
    stage.wait_for(("127.0.0.1", port))
    stage.start(PROGRAMS / "load", "http", port, 0)


@dataclass(frozen=True)
class Server:
    start: Callable[[Stage, Path], None]
    program: Path
    sanitized: Path | None = None
    own_source: str = ""  # is in the path of each of its own files
    unstripped: Path | None = None


SERVERS = {
    "nats": Server(
        nats,
        PROGRAMS / "nats-stripped",
        PROGRAMS / "nats-race",
        "/nats-io/nats-server/",
        PROGRAMS / "nats",
    ),
    "memcached": Server(
        memcached, PROGRAMS / "memcached", PROGRAMS / "memcached-tsan", "/memcached-source/"
    ),
    "mariadb": Server(mariadb, Path("/usr/sbin/mariadbd")),
    "caddy": Server(caddy, Path("/usr/bin/caddy")),
}
