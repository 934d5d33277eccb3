#!/usr/bin/env bash
# Regenerates the deep-copy methods and the CRDs from api/. Needs controller-gen on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

controller-gen object crd:generateEmbeddedObjectMeta=true paths=./api/... output:crd:dir=config/crd/bases
go run ./hack/crdgen config/crd/bases/*.yaml
