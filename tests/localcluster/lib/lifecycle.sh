# shellcheck shell=bash
# Starts, stops and breaks the cluster from outside.

write_credentials() {
  local pki=$LC_STATE/pki token
  token=$(openssl rand -hex 24)
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=localcluster -keyout "$pki/tls.key" -out "$pki/tls.crt" \
    -addext "subjectAltName=IP:127.0.0.1,IP:$HUB,IP:$API_SERVICE,DNS:kubernetes.default.svc" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$pki/tokens.csv"
  kubeconfig() {
    (umask 077; jq -n --arg server "$1" --arg ca "$pki/tls.crt" --arg token "$token" '{
      apiVersion: "v1", kind: "Config", "current-context": "local",
      clusters: [{name: "local", cluster: {server: $server, "certificate-authority": $ca}}],
      users: [{name: "admin", user: {token: $token}}],
      contexts: [{name: "local", context: {cluster: "local", user: "admin"}}]}' >"$2")
  }
  kubeconfig "https://127.0.0.1:$LC_API_PORT" "$KUBECONFIG"
  kubeconfig "https://$HUB_IN_URL:$LC_API_PORT" "$pki/internal.kubeconfig"
}

cmd_up() {
  local nodes=${1:-3} port root n
  [[ -z $(hub_pid) ]] || die "already up"
  cmd_check
  cmd_tools
  [[ $PROFILE == default ]] || install_oldest_kubernetes
  cmd_down
  for port in "$LC_API_PORT" "$LC_REGISTRY_PORT"; do port_free "$port" || die "port $port is in use"; done
  mkdir -p "$LC_STATE"/{log,pki,registry}
  chmod 700 "$LC_STATE"; touch "$LC_STATE/.localcluster"
  echo "$PROFILE" >"$LC_STATE/profile"
  write_credentials
  spawn forward-api setsid socat "TCP-LISTEN:$LC_API_PORT,bind=127.0.0.1,reuseaddr,fork,nodelay,backlog=128" "UNIX:$LC_STATE/api.sock"
  echo $! >>"$LC_STATE/forwarders"
  spawn forward-registry setsid socat "TCP-LISTEN:$LC_REGISTRY_PORT,bind=127.0.0.1,reuseaddr,fork" "UNIX:$LC_STATE/registry.sock"
  echo $! >>"$LC_STATE/forwarders"
  spawn hub setsid unshare --pid --fork --kill-child --mount-proc --net --mount --uts --ipc "$SELF" _hub "$nodes"
  echo $! >"$LC_STATE/pid"
  await registry crane catalog "$REGISTRY"
  root=$(mktemp -d)
  cmd_rootfs "$root"
  cmd_push pause:local "$root" --entrypoint "sh,-c,trap exit TERM; sleep 2147483647 & wait" --user 65535
  cmd_push busybox:latest "$root" --cmd sh
  rm -r "$root"
  await "API server" kubectl get --raw /readyz
  kubectl apply -f - >/dev/null <<<'{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "localcluster.test/dir", "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true}'
  for n in $(seq "$nodes"); do cmd_start_node "node-$n"; done
  await "default service account" kubectl get serviceaccount default
  cmd_env
}

cmd_down() {
  local pid
  # Killing the PID namespace's first process ends every process, mount and link of the cluster.
  pid=$(hub_pid) && kill -9 "$pid" && await shutdown test ! -e "/proc/$pid"
  [[ -e $LC_STATE/forwarders ]] && while read -r pid; do
    spawned "$pid" forward- && kill -9 -- "-$pid" && await shutdown test ! -e "/proc/$pid/fd/1"
  done <"$LC_STATE/forwarders"
  if [[ -e $LC_STATE/.localcluster ]]; then rm -rf "$LC_STATE"; fi
}

cmd_status() { [[ -n $(hub_pid) ]] || die "not up"; echo up; }
cmd_profile() { echo "$PROFILE"; }
cmd_env() { echo "export KUBECONFIG=$KUBECONFIG PATH=$KUBERNETES/bin:\$PATH"; }
cmd_exec() { in_hub "$@"; }
cmd_cut_node() { in_hub ip link set "$1" nomaster; }
cmd_heal_node() { in_hub ip link set "$1" master br0; }
# Power loss: the node's processes and addresses vanish without a packet being sent. Its volumes stay.
cmd_kill_node() {
  in_hub ip link del "$1"
  in_hub pkill -9 -P "$(cat "$LC_STATE/$1/pid")"
  in_hub ip netns del "$1"
}
cmd_start_node() {
  in_hub "$SELF" _plug "$1"
  # A node that died moments ago still reads Ready, so ask its kubelet first.
  await "$1" kubectl get --raw "/api/v1/nodes/$1/proxy/healthz"
  await "$1" kubectl wait "node/$1" --for=condition=Ready --timeout=1s
}
