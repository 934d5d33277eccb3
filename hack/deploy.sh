#!/usr/bin/env bash
# Usage: hack/deploy.sh [HELM_FLAG...]
# Builds the operator and installs it in the development cluster with Helm.
# The tag follows the contents, so the operator restarts only when its code changed.
source "$(dirname "$0")/lib.sh"

hack/cluster.sh status
hack/tools.sh helm

hack/build.sh bin/image
tag=dev-$(cat bin/image/{operator,agent,backup} | openssl dgst -sha256 -r | cut -c 1-12)

if on_kind; then
  docker build --tag "redis-operator:$tag" .
  kind load docker-image --name "$KIND_CLUSTER" "redis-operator:$tag"
else
  hack/tools.sh crane
  ref=127.0.0.1:${LC_REGISTRY_PORT:-15000}/library/redis-operator:$tag
  crane digest "$ref" >/dev/null 2>&1 || hack/push.sh "$ref"
fi

helm upgrade --install redis-operator charts/redis-operator --namespace redis-operator --create-namespace \
  --set redisOperator.imageName=redis-operator --set "redisOperator.imageTag=$tag" \
  --set redisOperator.imagePullPolicy=IfNotPresent --hide-notes --wait --timeout 3m "$@"
