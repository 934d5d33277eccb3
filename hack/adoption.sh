#!/usr/bin/env bash
# Usage: hack/adoption.sh [short] [GO_TEST_FLAG...]
# Has the operator in the local cluster take over instances that are made as the Opstree operator makes them.
source "$(dirname "$0")/lib.sh"

if on_kind; then die "the adoption suite pushes its images to the local cluster, and cannot run on kind"; fi
hack/cluster.sh status
hack/tools.sh servers

flags=(-parallel "${FAULT_PARALLEL:-2}")
if [[ ${1:-} == short ]]; then
  flags+=(-run '^TestTakeover$/^replication$')
  shift
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -m 755 "$work/writer"
go build -ldflags=-s -o "$work/writer/writer" ./tests/faults/writer
export FAULT_WRITER_IMAGE STAND_IN_IMAGE
FAULT_WRITER_IMAGE=fault-writer:$(sha256sum "$work/writer/writer" | cut -c 1-12)
"$LOCALCLUSTER" push "$FAULT_WRITER_IMAGE" "$work/writer" --entrypoint /writer --user 65532

STAND_IN_IMAGE=opstree-stand-in:$(sha256sum tests/adoption/image/configure | cut -c 1-12)
"$LOCALCLUSTER" rootfs "$work/redis" "$TOOLS/redis-7/bin"/redis-{server,sentinel,cli} tests/adoption/image/configure
install -d -o 1000 "$work/redis"/{etc/redis,node-conf}
"$LOCALCLUSTER" push "$STAND_IN_IMAGE" "$work/redis" --workdir /data --user 1000 --entrypoint configure

go test -tags faults ./tests/adoption -v -count 1 -timeout 1h -skip '^TestUpgrade$' "${flags[@]}" "$@"
