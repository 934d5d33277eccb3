# shellcheck shell=bash
# Load balancers, and a machine beside the nodes that has no route to a pod or a Service.

plug_outside() {
  ip netns add outside
  ip netns exec outside bash -c "$(declare -f prepare_network); prepare_network 0"
  ip link add outside type veth peer name eth0 netns outside
  ip link set outside master br0 up
  ip -n outside addr add "${NODE_PREFIX}9/$NODE_BITS" dev eth0
  ip -n outside link set lo up
  ip -n outside link set eth0 up
  ip -n outside route add "$BALANCERS" via "$(node_address 1)"
}

cmd_outside() { in_hub ip netns exec outside "$@"; }

# A load balancer is only an address, made from the Service's own. kube-proxy passes on what reaches a node for it.
assign_balancers() {
  local namespace name address
  while sleep 1; do
    kubectl get services -A --watch -o json | jq -r --unbuffered '
      select(.spec.type == "LoadBalancer" and (.status.loadBalancer.ingress | not) and (.metadata.deletionTimestamp | not)) |
      [.metadata.namespace, .metadata.name, .spec.clusterIP] | @tsv' |
      while read -r namespace name address; do
        kubectl patch service "$name" -n "$namespace" --subresource status \
          -p "status: {loadBalancer: {ingress: [{ip: '$BALANCER_PREFIX${address#"$SERVICE_PREFIX"}'}]}}"
      done || true
  done
}
