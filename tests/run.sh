#!/bin/bash
# Installs what is missing, builds, and runs every test. Arguments go to cmake.
# BUILD names another build folder than build/.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${BUILD:-build}

source deploy/packages.sh
install_missing "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
install_npm_packages tests/client
unpack_nginx

cmake -B "$build" -DTRACEWELL_TESTS=ON "$@"
cmake --build "$build" --parallel "$(nproc)"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
# Debian's Python, since that is the one that has the packages above.
TRACEWELL=$build/tracewell /usr/bin/python3 -m pytest -q -n "$(nproc)" --dist loadfile tests/integration

if [[ $* != *TRACEWELL_SANITIZE* ]]; then
    for browser in "${CHROMIUM:-chromium}" "${FIREFOX:-firefox-esr}"; do
        command -v "$browser" >/dev/null || install_missing "${BROWSER_PACKAGES[@]}"
    done
    TRACEWELL=$build/tracewell server/viewer/check.sh test
fi
