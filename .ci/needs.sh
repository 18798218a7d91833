# shellcheck shell=bash
# Sourced by the other scripts: installs what they need, outside the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
cache=${XDG_CACHE_HOME:-$HOME/.cache}/meshlang
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

# debian PACKAGE...: installs those that are missing.
debian() {
    local package missing=() as_root=()
    for package; do
        dpkg-query --show --showformat '${Status}\n' "$package" 2>/dev/null |
            grep 'ok installed' >/dev/null || missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# python_tools NAME==VERSION...: puts their commands on PATH.
python_tools() {
    [ -x "$cache/python/bin/pip" ] || python3 -m venv --clear "$cache/python"
    "$cache/python/bin/pip" install --quiet --disable-pip-version-check "$@"
    PATH=$cache/python/bin:$PATH
}

# rust VERSION TARGET: prints the folder that holds that cargo and rustc, with TARGET's library.
rust() {
    local version=$1 target=$2
    local rustup=(env RUSTUP_HOME="$cache/rustup" rustup) prefix=$cache/conda/rust-$version
    if [ -d "$prefix/lib/rustlib/$target" ]; then
        echo "$prefix/bin"
    elif "${rustup[@]}" target list --installed --toolchain "$version" 2>/dev/null | grep -x "$target" >/dev/null ||
        timeout 300 "${rustup[@]}" toolchain install "$version" --target "$target" \
            --profile minimal --no-self-update >&2; then
        dirname "$("${rustup[@]}" which cargo --toolchain "$version")"
    else
        local verb=create
        [ ! -d "$prefix/conda-meta" ] || verb=install
        micromamba "$verb" --yes --quiet --prefix "$prefix" --channel conda-forge \
            "rust=$version" "rust-std-$target=$version" >&2 || return
        echo "$prefix/bin"
    fi
}

# browsers: installs Chromium and Firefox, and puts the tools of tests/page on PATH.
browsers() {
    [ -n "${CHROMIUM:-}" ] || command -v chromium >/dev/null || debian chromium fonts-dejavu-core
    [ -n "${FIREFOX:-}" ] || command -v firefox-esr firefox >/dev/null || debian firefox-esr
    npm ci --prefix tests/page --no-audit --no-fund --loglevel error
    PATH=$PWD/tests/page/node_modules/.bin:$PATH
}

# in_browsers FILE: runs its tests in each browser, with the binary that MESH names or a new one.
in_browsers() {
    local browser
    if [ -z "${MESH:-}" ]; then
        cargo build --locked
        export MESH="$CARGO_TARGET_DIR/debug/mesh"
    fi
    for browser in ${BROWSERS:-chromium firefox}; do
        BROWSER=$browser node --test --test-reporter spec "$1"
    done
}
