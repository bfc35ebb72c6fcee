#!/bin/bash
# Starts this machine's Dask worker for tracewell.Batch: see docs/batches.md.
#
#     dask-worker.sh SCHEDULER ADDRESS [OPTION OF DASK]...
#
# SCHEDULER is like tls://scheduler:8786, and ADDRESS is the one of this machine to listen on.
# Whoever reaches a worker or the scheduler can run any code there, so beyond loopback this needs
# DASK_TLS: a folder with ca.pem, cert.pem and key.pem.
set -euo pipefail

if (($# < 2)); then
    echo "usage: $0 SCHEDULER ADDRESS [OPTION OF DASK]..." >&2
    exit 2
fi
scheduler=$1 address=$2 security=()
shift 2
if [[ -n ${DASK_TLS:-} ]]; then
    security=(--protocol tls --tls-ca-file "$DASK_TLS/ca.pem" --tls-cert "$DASK_TLS/cert.pem"
        --tls-key "$DASK_TLS/key.pem")
elif [[ $address != 127.0.0.1 ]]; then
    echo "$0: set DASK_TLS to listen on $address" >&2
    exit 2
fi

python=${PYTHON:-python3}
"${TRACEWELL:-tracewell}" --version >&2
"$python" -c 'import tracewell'

# Threads suffice, since each task only waits for a command. Indexes stay in the data folder, which
# should be on a local disk. Dask's own web server cannot be turned off, so it stays on loopback.
exec "$python" -m distributed.cli.dask_worker "$scheduler" --host "$address" --nthreads "$(nproc)" \
    --no-dashboard --dashboard-address 127.0.0.1:0 "${security[@]}" "$@"
