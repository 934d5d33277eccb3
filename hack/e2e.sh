#!/usr/bin/env bash
# Usage: hack/e2e.sh [SUITE | CHAINSAW_FLAG...]
# Runs the chainsaw suites against $KUBECONFIG or, if that is unset, the development cluster.
chosen_kubeconfig=${KUBECONFIG:-}
source "$(dirname "$0")/lib.sh"

if [[ -n $chosen_kubeconfig ]]; then KUBECONFIG=$chosen_kubeconfig; else hack/cluster.sh status; fi
hack/tools.sh chainsaw kubectl helm
kubectl get crd redis.redis.redis.opstreelabs.in >/dev/null || die "the suites need an installed operator: run make deploy"

cd tests/e2e
chainsaw test "$@"
