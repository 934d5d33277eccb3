#!/usr/bin/env bash
# Regenerates everything that is derived from the Go types and the chart.
source "$(dirname "$0")/lib.sh"

hack/tools.sh controller-gen helm kubectl
hack/generate-api.sh
go run ./hack/refgen docs/reference.md
hack/generate-install.sh
go run ./hack/schemagen
