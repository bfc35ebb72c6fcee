#!/bin/bash
# Installs what is missing, builds Tracewell, and serves the sample trace until interrupted.
# Arguments go to `tracewell serve`: --listen localhost:9000, say.
set -euo pipefail
cd "$(dirname "$0")/.."

source deploy/packages.sh
install_missing "${BUILD_PACKAGES[@]}" curl
install_node

echo "Building..."
cmake -B build >/dev/null
cmake --build build --target tracewell --parallel "$(nproc)" >/dev/null

suggest() {
    local api=$1 experiment=$2

    cat <<TEXT

Open ${api%tsp/api}#experiment=${experiment##*/} in a browser.

Or point the VS Code or Theia trace viewer at it, or try these in another terminal:

  curl $api/experiments
  curl $experiment/outputs
  curl $experiment/callgraph -d '{"parameters": {"max_nodes": 5}}'

Press Ctrl-C to stop.
TEXT
}

relay() {
    local line experiment

    while read -r line; do
        echo "$line"
        case $line in
        Opened*) experiment=${experiment:-${line##* }} ;;
        *"is serving"*) suggest "${line##* }" "$experiment" ;;
        esac
    done
}

exec build/tracewell serve examples/shop.tgid.txt.gz "$@" > >(relay)
