# shellcheck shell=bash
# The control plane, DNS and the registry. They run in the namespaces that hold all the nodes.

print_corefile() {
  local ttl='' cache=''
  if ((DNS_CACHE_SECONDS > 0)); then ttl="ttl $DNS_CACHE_SECONDS" cache="cache $DNS_CACHE_SECONDS"; fi
  cat <<END
cluster.local in-addr.arpa ip6.arpa {
  kubernetes {
    kubeconfig $LC_STATE/pki/internal.kubeconfig local
    pods insecure
    $ttl
  }
  $cache
}
. {
  template ANY ANY {
    rcode NXDOMAIN
  }
}
END
}

run_hub() {
  local nodes=$1 pki=$LC_STATE/pki dir n
  local client=(--kubeconfig "$pki/internal.kubeconfig" --leader-elect=false --secure-port=0)
  mount -t tmpfs tmpfs /run
  umount /sys/fs/cgroup/unified 2>/dev/null || true # crun refuses a hybrid v1/v2 layout
  # Read-only cgroups: every pod stays in the caller's cgroup, and none is left behind.
  for dir in $(findmnt -rno TARGET -t cgroup,cgroup2); do mount -o remount,bind,ro "$dir"; done
  prepare_network 0
  ip link set lo up
  ip link add br0 address 02:00:00:00:00:01 type bridge
  ip addr add "$HUB/$NODE_BITS" dev br0
  ip link set br0 up
  ip route add "$SERVICES" via "$(node_address 1)"
  for n in $(seq "$nodes"); do ip route add "$(pod_subnet "$n")" via "$(node_address "$n")"; done
  plug_outside
  echo "$nodes" >"$LC_STATE/nodes"

  spawn registry crane registry serve --address ":$LC_REGISTRY_PORT" --disk "$LC_STATE/registry"
  spawn forward-registry socat "UNIX-LISTEN:$LC_STATE/registry.sock,fork" "TCP:127.0.0.1:$LC_REGISTRY_PORT"
  spawn forward-api socat "UNIX-LISTEN:$LC_STATE/api.sock,fork,backlog=128" "TCP:127.0.0.1:$LC_API_PORT,nodelay"
  spawn etcd etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  echo '{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
    {"level": "None", "userGroups": ["system:masters", "system:serviceaccounts:kube-system"]}, {"level": "Metadata"}]}' >"$pki/audit.json"
  spawn apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$HUB" --secure-port "$LC_API_PORT" \
    --tls-cert-file "$pki/tls.crt" --tls-private-key-file "$pki/tls.key" --token-auth-file "$pki/tokens.csv" \
    --authorization-mode RBAC --service-cluster-ip-range "$SERVICES" --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc --service-account-key-file "$pki/tls.key" \
    --service-account-signing-key-file "$pki/tls.key" --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --audit-policy-file "$pki/audit.json" --audit-log-path "$LC_STATE/log/audit.jsonl" --enable-aggregator-routing
  await "API server" kubectl get --raw /readyz
  spawn controller-manager kube-controller-manager "${client[@]}" --root-ca-file "$pki/tls.crt" \
    --service-account-private-key-file "$pki/tls.key" --kube-api-qps 200 --kube-api-burst 400
  spawn scheduler kube-scheduler "${client[@]}"
  print_corefile >"$LC_STATE/Corefile"
  spawn coredns coredns -conf "$LC_STATE/Corefile"
  spawn volumes provision_volumes
  spawn volumes expand_volumes
  spawn volumes delete_volumes
  spawn balancers assign_balancers
  while :; do wait || true; sleep 1; done
}
