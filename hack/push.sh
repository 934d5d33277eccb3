#!/usr/bin/env bash
# Usage: hack/push.sh REF [CRANE_FLAG...]
# Builds the operator's image and pushes it, with no Docker engine. Keep its settings equal to the Dockerfile's.
source "$(dirname "$0")/lib.sh"

[[ -n ${1:-} ]] || die "name the image: make push IMG=REGISTRY/NAME:TAG"
hack/tools.sh crane
hack/build.sh bin/image

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A whole archive goes up in one push. `crane append` and `crane mutate` would write the tag twice,
# which a registry with immutable tags refuses.
tar --create --file "$work/layer.tar" --owner=0 --group=0 --numeric-owner --directory bin/image agent backup operator
layer_digest=$(openssl dgst -sha256 -r "$work/layer.tar" | cut -d ' ' -f 1)
cat >"$work/config.json" <<END
{
  "os": "linux",
  "architecture": "$(go env GOARCH)",
  "config": {"User": "65532:65532", "Entrypoint": ["/operator"]},
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer_digest"]}
}
END
echo '[{"Config": "config.json", "Layers": ["layer.tar"]}]' >"$work/manifest.json"
tar --create --file "$work/image.tar" --directory "$work" manifest.json config.json layer.tar
crane push "$work/image.tar" "$@"
