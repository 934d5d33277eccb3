#!/usr/bin/env bash
# Usage: hack/cluster.sh up | down | status
# The development cluster: kind where a Docker engine answers, tests/localcluster otherwise.
source "$(dirname "$0")/lib.sh"

is_up() { on_kind || "$LOCALCLUSTER" status >/dev/null 2>&1; }

kind_up() {
  hack/tools.sh kind
  kind create cluster --name "$KIND_CLUSTER" --kubeconfig "$KIND_KUBECONFIG" --config hack/kind.yaml --wait 3m
}

start() {
  local obstacle
  if docker info >/dev/null 2>&1; then
    echo "Starting a kind cluster"
    kind_up
  elif obstacle=$("$LOCALCLUSTER" check 2>&1); then
    echo "Starting the local cluster, as no Docker engine answers"
    "$LOCALCLUSTER" up 3 >/dev/null
  else
    die "no way to start a cluster: kind needs a running Docker engine, and the local $obstacle"
  fi
}

up() {
  if is_up; then echo "The cluster is already up"; else start; fi
  hack/tools.sh kubectl
  hack/test-images.sh
}

down() {
  if on_kind; then
    kind delete cluster --name "$KIND_CLUSTER" --kubeconfig "$KIND_KUBECONFIG"
    rm -f "$KIND_KUBECONFIG"
  else
    "$LOCALCLUSTER" down
  fi
}

case ${1:-} in
  up) up ;;
  down) down ;;
  status) is_up || die "the development cluster is not up: run make cluster-up" ;;
  *) die "usage: up | down | status" ;;
esac
