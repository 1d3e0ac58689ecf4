#!/bin/bash
# postgres.bash FOLDER PORT: becomes the postmaster of a new cluster in the folder, on loopback.
set -euo pipefail

programs=(/usr/lib/postgresql/*/bin)
cluster=$1/postgres-$2
as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)

chmod go+x "$1"
install --directory --owner nobody "$cluster"
cd "$cluster"
"${as_nobody[@]}" "${programs[-1]}/initdb" --no-sync --auth trust --username postgres . >&2
# It will be killed, and its shared memory must go with it.
exec unshare --ipc "${as_nobody[@]}" "${programs[-1]}/postgres" -D . -h 127.0.0.1 -p "$2" -k '' \
    -c fsync=off -c autovacuum=off -c dynamic_shared_memory_type=mmap
