#!/usr/bin/env bash
# Gives the development cluster the images that the tests and examples name.
# The local cluster has no route out, so it gets stand-ins under the real images' names.
source "$(dirname "$0")/lib.sh"

if on_kind; then
  docker build --tag redis-sentinel-only:8 - <hack/sentinel-only.Dockerfile
  kind load docker-image --name "$KIND_CLUSTER" redis-sentinel-only:8
  exit
fi

hack/tools.sh servers weed
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

stock() {
  local ref=$1 build=$2 engine=${2%%-*}
  "$LOCALCLUSTER" rootfs "$work/$build" "$TOOLS/$build/bin/$engine"-{server,cli,sentinel,benchmark}
  "$LOCALCLUSTER" push "$ref" "$work/$build" --workdir /data --cmd "$engine-server"
}

# Opstree's images run as UID 1000, and hold only one of redis-server and redis-sentinel.
opstree() {
  local name=$1 program=$2 workdir=$3 root=$work/opstree-$1
  "$LOCALCLUSTER" rootfs "$root" "$TOOLS/redis-7/bin"/{"$program",redis-cli}
  install -d -o 1000 "$root$workdir"
  "$LOCALCLUSTER" push "quay.io/opstree/$name:latest" "$root" --workdir "$workdir" --user 1000 --cmd "$program"
}

sentinel_only() {
  local root=$work/sentinel-only
  "$LOCALCLUSTER" rootfs "$root" "$TOOLS/redis-8/bin/redis-sentinel"
  rm -r "${root:?}"/{bin,usr/bin,data,tmp}
  "$LOCALCLUSTER" push redis-sentinel-only:8 "$root" --entrypoint redis-sentinel
}

exporter() {
  local root=$work/exporter ref
  cp "${LC_TOOLS:-/var/tmp/localcluster/tools}/deb/usr/bin/prometheus-redis-exporter" "$work/redis_exporter"
  "$LOCALCLUSTER" rootfs "$root" "$work/redis_exporter"
  for ref in oliver006/redis_exporter:latest quay.io/opstree/redis-exporter:{latest,v1.44.0}; do
    "$LOCALCLUSTER" push "$ref" "$root" --entrypoint redis_exporter --user 59000:59000
  done
}

seaweedfs() {
  "$LOCALCLUSTER" rootfs "$work/seaweedfs" "$TOOLS/bin/weed"
  "$LOCALCLUSTER" push chrislusf/seaweedfs:4.18 "$work/seaweedfs" --entrypoint weed
}

echo "Pushing the test images"
stock redis:6.2 redis-6.2
stock redis:7 redis-7
stock redis:8 redis-8
stock valkey/valkey:9 valkey-9
opstree redis redis-server /data
opstree redis-sentinel redis-sentinel /sentinel-data
sentinel_only
exporter
seaweedfs
