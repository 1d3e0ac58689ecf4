"""pgbench.py PORT: runs `pgbench -S -C`, and answers as tally.h does, but with no latency."""

import os
import subprocess
import sys
import threading
import time

os.environ.update(PGHOST="127.0.0.1", PGPORT=sys.argv[1], PGUSER="postgres", PGDATABASE="postgres")
transactions = 0


def run_load() -> None:
    """Only its debugging output tells of each transaction as it happens."""
    global transactions
    command = ["pgbench", "-S", "-C", "--client", "4", "--time", "86400", "--debug"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as pgbench:
        for line in pgbench.stderr or []:
            transactions += b"executing script" in line


while subprocess.run(["pg_isready", "--quiet"], check=False).returncode:
    time.sleep(0.1)
subprocess.run(["pgbench", "--initialize", "--quiet"], stdout=sys.stderr, check=True)
threading.Thread(target=run_load, daemon=True).start()
while not transactions:
    time.sleep(0.1)
print("ready", flush=True)
reported = 0
for _ in sys.stdin:
    total = transactions
    print(total - reported, 0, flush=True)
    reported = total
