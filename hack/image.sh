#!/usr/bin/env bash
# Usage: hack/image.sh ARCHIVE NAME:TAG DIR...
# Writes an OCI archive with one image for each DIR, whose last name is the architecture of the programs in it.
# The same programs give the same digest. Keep the settings equal to the Dockerfile's.
source "$(dirname "$0")/lib.sh"

(($# >= 3)) || die "usage: hack/image.sh ARCHIVE NAME:TAG DIR..."
archive=$1 reference=$2 tag=${2##*:}
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
layout=$work/layout
mkdir -p "$layout/blobs/sha256"

digest() { sha256sum "$1" | cut -d " " -f 1; }

# blob TYPE stores standard input, and prints the fields that refer to it.
blob() {
  local sum
  cat >"$work/blob"
  sum=$(digest "$work/blob")
  printf '"mediaType": "application/vnd.oci.image.%s", "digest": "sha256:%s", "size": %d' "$1" "$sum" "$(wc -c <"$work/blob")"
  mv "$work/blob" "$layout/blobs/sha256/$sum"
}

# document TYPE FIELDS
document() { printf '{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.%s", %s}\n' "$@"; }

manifests=
for directory; do
  platform='"os": "linux", "architecture": "'${directory##*/}'"'
  (cd "$directory" && pack -- *) >"$work/layer.tar"
  layer=$(gzip --no-name <"$work/layer.tar" | blob layer.v1.tar+gzip)
  config=$(blob config.v1+json <<END
{
  $platform,
  "config": {"User": "65532:65532", "Entrypoint": ["/operator"], "Labels": {"org.opencontainers.image.version": "$tag"}},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(digest "$work/layer.tar")"]}
}
END
  )
  manifest=$(document manifest.v1+json "\"config\": {$config}, \"layers\": [{$layer}]" | blob manifest.v1+json)
  manifests+="${manifests:+, }{$manifest, \"platform\": {$platform}}"
done

index=$(document index.v1+json "\"manifests\": [$manifests]" | blob index.v1+json)
names="\"org.opencontainers.image.ref.name\": \"$tag\", \"io.containerd.image.name\": \"$reference\""
document index.v1+json "\"manifests\": [{$index, \"annotations\": {$names}}]" >"$layout/index.json"
echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
pack --file "$archive" --directory "$layout" oci-layout index.json blobs
