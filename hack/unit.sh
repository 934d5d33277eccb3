#!/usr/bin/env bash
# Usage: hack/unit.sh [GO_TEST_ARG...]
# The Go tests, with a real API server and real Redis, Valkey and S3 servers at hand.
source "$(dirname "$0")/lib.sh"

hack/tools.sh helm kubectl weed monitoring
# The caller may bring their own.
if [[ $KUBEBUILDER_ASSETS == "$TOOLS"/* ]]; then hack/tools.sh envtest; fi
if [[ $REDIS_BUILDS == "$TOOLS"/* ]]; then hack/tools.sh servers; fi

(($#)) || set -- ./...
go test "$@"
