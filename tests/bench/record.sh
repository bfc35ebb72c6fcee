#!/bin/bash
# record.sh FOLDER PROGRAM [ARGUMENT]...: records the program's calls with LTTng-UST, without losses.
set -euo pipefail

# Whatever LTTNG_HOME says, LTTng's programs also look in /run for the machine's session daemon, and
# root's daemon settles there. In these namespaces they can meet only each other.
if [[ $1 != --isolated ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    exec unshare "${as_root[@]}" --mount --net "$0" --isolated "$@"
fi
folder=$2
shift 2
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
export LTTNG_HOME=/run/home
mkdir "$LTTNG_HOME"

lttng-sessiond --no-kernel --group=root --quiet &
daemon=$!
trap 'kill "$daemon"; wait "$daemon" || true' EXIT

control() {
    lttng --no-sessiond --group=root "$@" >/dev/null
}

for _ in {1..100}; do
    control list 2>/dev/null && break
    sleep 0.1
done
control create calls --output="$folder"
control enable-channel --userspace --subbuf-size=1M --num-subbuf=8 --blocking-timeout=inf calls
control enable-event --userspace --channel=calls 'lttng_ust_cyg_profile:*'
control add-context --userspace --channel=calls --type=vpid --type=vtid --type=procname
control start
LTTNG_UST_ALLOW_BLOCKING=1 LTTNG_UST_REGISTER_TIMEOUT=30000 \
    LD_PRELOAD=liblttng-ust-cyg-profile.so.1 "$@"
control destroy
