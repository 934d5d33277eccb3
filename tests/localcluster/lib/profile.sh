# shellcheck shell=bash disable=SC2034,SC2329 # The other parts use the variables and functions.
# What differs between the two profiles. `up` takes LC_PROFILE, and every later command finds it in the cluster's state.
# prepare_network FORWARDS sets up the network namespace that it runs in.
# All addresses exist only inside the cluster's own network namespaces, which have no route out.

use_ipv4() {
  IP_FAMILY=ip NODE_PREFIX=10.77.0. NODE_BITS=24
  HUB=${NODE_PREFIX}1 HUB_IN_URL=${NODE_PREFIX}1
  ALL_PODS=10.244.0.0/16 SERVICES=10.96.0.0/16 API_SERVICE=10.96.0.1
  SERVICE_PREFIX=10.96. BALANCER_PREFIX=10.88. BALANCERS=10.88.0.0/16
  pod_subnet() { echo "10.244.$1.0/24"; }
  prepare_network() { echo "$1" >/proc/sys/net/ipv4/ip_forward; }
}

use_ipv6() {
  IP_FAMILY=ip6 NODE_PREFIX=fd77:: NODE_BITS=64
  HUB=${NODE_PREFIX}1 HUB_IN_URL="[${NODE_PREFIX}1]"
  ALL_PODS=fd44::/48 SERVICES=fd96::/112 API_SERVICE=fd96::1
  SERVICE_PREFIX=fd96:: BALANCER_PREFIX=fd88:: BALANCERS=fd88::/112
  pod_subnet() { echo "fd44:0:0:$1::/64"; }
  prepare_network() {
    echo "$1" >/proc/sys/net/ipv6/conf/all/forwarding
    echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad # A new address would be unusable for a second.
  }
}

node_address() { echo "$NODE_PREFIX$((10 + $1))"; }

use_profile() {
  case $1 in
    default)
      KUBERNETES=$LC_TOOLS/k8s PROXY_SYNC_PERIOD=1s DNS_CACHE_SECONDS=0
      use_ipv4
      ;;
    harsh)
      KUBERNETES=$LC_TOOLS/k8s-oldest PROXY_SYNC_PERIOD=10s DNS_CACHE_SECONDS=30
      use_ipv6
      ;;
    *) die "LC_PROFILE is '$1', and must be default or harsh" ;;
  esac
  PROFILE=$1
  export PATH=$KUBERNETES/bin:$LC_TOOLS/k8s/bin:$LC_TOOLS/deb/usr/bin:$PATH:/usr/sbin
}
