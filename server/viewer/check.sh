#!/bin/bash
# check.sh lint: runs tsc and eslint.
# check.sh test [NAME]...: runs the browser tests, or those in tests/NAME.test.js. TRACEWELL names
# the daemon, CHROMIUM and FIREFOX browsers that are not on PATH, and SCREENSHOTS a folder for
# pictures of failures.
set -euo pipefail
[[ -z ${TRACEWELL:-} ]] || TRACEWELL=$(realpath "$TRACEWELL")
cd "$(dirname "$0")"

# The build installs only what the bundle needs.
if [[ ! -x node_modules/.bin/eslint || package-lock.json -nt node_modules/.package-lock.json ]]; then
    npm ci --include=dev --ignore-scripts --no-audit --no-fund >/dev/null
fi

case ${1:-} in
lint)
    node_modules/.bin/tsc
    node_modules/.bin/eslint --max-warnings 0 .
    ;;
test) node tests/all.js "${@:2}" ;;
*)
    echo "Usage: $0 lint|test [NAME]..." >&2
    exit 2
    ;;
esac
