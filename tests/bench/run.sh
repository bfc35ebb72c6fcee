#!/bin/bash
# Installs what is missing, builds a release, and runs the benchmarks. See --help, and
# docs/performance.md. TRACEWELL names a binary to measure instead.
set -euo pipefail
cd "$(dirname "$0")/../.."

source deploy/packages.sh
install_missing "${BUILD_PACKAGES[@]}" python3 babeltrace2 trace-cmd lttng-tools liblttng-ust-dev \
    linux-perf >&2

if [[ -z ${TRACEWELL:-} ]]; then
    cmake -B build-bench -DCMAKE_BUILD_TYPE=Release -DTRACEWELL_VIEWER=OFF >&2
    cmake --build build-bench --parallel "$(nproc)" >&2
    export TRACEWELL=build-bench/tracewell
fi
PYTHONPATH=tests/integration exec /usr/bin/python3 tests/bench/suite.py "$@"
