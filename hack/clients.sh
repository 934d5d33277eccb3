#!/usr/bin/env bash
# Usage: hack/clients.sh [short] [GO_TEST_FLAG...]
# Takes real client libraries through planned work on the local cluster. CONTRIBUTING.md has the settings.
source "$(dirname "$0")/lib.sh"

# The Node.js libraries are pinned in tests/clients/node, and go-redis in go.mod. PHP's are those of Debian 12.
CONDA_PACKAGES=(python=3.13.16 redis-py=7.4.0 celery=5.6.3 kombu=5.6.2 rq=2.4.1 nodejs=24.16.0)
DEBIAN_PACKAGES=(php8.2-cli php8.2-redis php8.2-igbinary libargon2-1 libsodium23 libxml2 libicu72)

# Other pins get another folder, so that checkouts can share the cache.
libraries=$TOOLS/clients/$(echo "${CONDA_PACKAGES[*]} ${DEBIAN_PACKAGES[*]}" | cat - tests/clients/node/package-lock.json | sha256sum | cut -c 1-12)

install_libraries() {
  local package
  echo "Installing the client libraries into $libraries" >&2
  rm -rf "$libraries"
  mkdir -p "$libraries"/{node,deb}
  micromamba create --quiet --yes --prefix "$libraries/conda" --channel conda-forge "${CONDA_PACKAGES[@]}"
  cp tests/clients/node/package{,-lock}.json "$libraries/node/"
  PATH=$libraries/conda/bin:$PATH npm ci --prefix "$libraries/node" --omit optional --ignore-scripts --no-audit --no-fund
  (cd "$libraries/deb" && apt-get download -qq "${DEBIAN_PACKAGES[@]}") || die "run apt-get update"
  for package in "$libraries"/deb/*.deb; do dpkg -x "$package" "$libraries/deb"; done
  touch "$libraries/complete"
}

# build_root DIR makes the image's files. The programs are in /clients.
build_root() {
  local root=$1 deb=$libraries/deb/usr stub
  LD_LIBRARY_PATH=$(echo "$deb"/lib/*-linux-gnu) "$LOCALCLUSTER" rootfs "$root" "$deb/bin/php8.2" "$deb"/lib/php/*/{igbinary,redis}.so
  printf 'extension=/usr/local/bin/%s.so\n' igbinary redis | install -D -m 644 /dev/stdin "$root/etc/php/8.2/cli/php.ini"
  echo 'client:x:65532:65532::/tmp:/bin/sh' >"$root/etc/passwd"

  # conda-forge's programs bring all their libraries but these parts of glibc.
  for stub in libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1; do cp -L /lib/*-linux-gnu/"$stub" "$root/usr/lib/"; done
  mkdir "$root/conda"
  tar --create --directory "$libraries/conda" --exclude '*.a' --exclude 'libpython*' --exclude 'boto*' --exclude lib/node_modules bin lib |
    tar --extract --directory "$root/conda"
  ln -s /conda/bin/{python,node} "$root/usr/local/bin/"

  mkdir "$root/clients"
  cp -r tests/clients/{supervise,python,node,php} "$libraries/node/node_modules" "$root/clients/"
  go build -ldflags=-s -o "$root/usr/local/bin/goredis" ./tests/clients/goredis
}

if on_kind; then die "the client suite pushes its image to the local cluster, and cannot run on kind"; fi
hack/cluster.sh status
hack/tools.sh kubectl
[[ -e $libraries/complete ]] || install_libraries

flags=(-run '^TestLibraries$')
if [[ ${1:-} == short ]]; then
  flags+=(-short)
  shift
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build_root "$work/root"
CLIENTS_IMAGE=client-libraries:$(tar --create --sort=name --mtime=@0 --directory "$work/root" . | sha256sum | cut -c 1-12)
"$LOCALCLUSTER" push "$CLIENTS_IMAGE" "$work/root" --workdir /clients --entrypoint /clients/supervise --user 65532:65532

CLIENTS_OUTPUT=$(realpath --canonicalize-missing "${CLIENTS_OUTPUT:-bin/clients}")
export CLIENTS_IMAGE CLIENTS_OUTPUT
tests/faults/run "${flags[@]}" "$@"
