# shellcheck shell=bash
# The Debian and Ubuntu packages that Tracewell needs, and how to install them. To be sourced.
# shellcheck disable=SC2034

BUILD_PACKAGES=(
    gcc libc6-dev make cmake pkg-config libmicrohttpd-dev libjansson-dev libsqlite3-dev zlib1g-dev
    libzstd-dev nettle-dev libpcre2-dev libtracecmd-dev libtracefs-dev
    libtraceevent-dev libelf-dev libdw-dev libiberty-dev liblua5.4-dev libarchive-dev
    libxml2-dev duktape-dev
)
TEST_PACKAGES=(
    libcmocka-dev python3 python3-pytest python3-pytest-xdist python3-yaml python3-jsonschema
    python3-pip python3-setuptools python3-wheel zstd lz4 openssl groff-base trace-cmd babeltrace2
    python3-distributed python3-fsspec python3-pandas
)
BROWSER_PACKAGES=(chromium firefox-esr fonts-dejavu-core)
CHECK_PACKAGES=(clang clang-format clang-tidy flake8 mypy shellcheck dpkg-dev file curl git)
FUZZ_PACKAGES=(clang libclang-rt-dev)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the named packages that are missing.
install_missing() {
    local package missing=()

    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu; make sure that the equivalents are installed: $*" >&2
        return
    fi
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | sort -u) != installed ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]})) || return 0
    echo "Installing: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Node.js often comes from elsewhere, and Debian's npm would then conflict with it.
install_node() {
    command -v npm >/dev/null || install_missing nodejs npm
}

# Installs the locked npm packages of a folder, unless they are there.
install_npm_packages() {
    install_node
    [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
        npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
}

# Unpacks nginx into build-nginx/ unless there is one: installing it would start a server on port 80.
unpack_nginx() (
    ! PATH=$PATH:/usr/sbin:build-nginx/usr/sbin command -v nginx >/dev/null || return 0
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; make sure that nginx is installed" >&2
        return
    fi
    mkdir -p build-nginx
    cd build-nginx || return
    apt-get download -qq nginx 2>/dev/null ||
        { as_root apt-get update -qq && apt-get download -qq nginx; }
    dpkg-deb --extract nginx_*.deb .
    rm nginx_*.deb
)
