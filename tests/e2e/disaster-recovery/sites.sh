# shellcheck shell=sh disable=SC2034 # The suite uses the variables.
# shellcheck source=tests/e2e/backup.sh
. ../backup.sh
# shellcheck source=tests/e2e/runbook.sh
. ../runbook.sh
# shellcheck source=tests/e2e/app.sh
. ../app.sh

# The namespaces that stand for the two Kubernetes clusters.
old=$NAMESPACE-old
new=$NAMESPACE-new
store_host=store.$NAMESPACE.svc.cluster.local

# at NAMESPACE COMMAND...
at() (NAMESPACE=$1 && shift && "$@")

open_at() {
  open_page disaster-recovery.md "$1"
  replace https://s3.example.com "$STORE_URL"
}

# open_site NAMESPACE gives a new namespace only the two Secrets and a way to the store.
open_site() {
  kubectl create namespace "$1"
  for secret in s3-credentials redis-password; do
    k get secret "$secret" --output json |
      k patch --local --filename - --type merge --patch "metadata: {namespace: $1, uid: null, resourceVersion: null}" --output json |
      kubectl create --filename -
  done
  at "$1" k create service externalname store --external-name "$store_host"
  eventually default at "$1" field serviceaccount/default .metadata.name
  open_at "$1"
}

# list_store reads from the listing what the page tells its reader to.
list_store() {
  open_at "$new"
  replace cluster-1/prod/ "cluster-1/$old/"
  for sample in 2027-03-01T04:00:02Z 2027-03-01T04:00:03Z 2027-03-01T14:05:09Z '18 KiB' 8.8 20270301-040000 20270301T040000Z-1f0c9a2e; do
    replace "$sample" ...
  done
  follow list
  listing=$printed
  backup_folder=$(echo "$listing" | awk '/shop-nightly-/ { print $NF }')
  archive_folder=$(echo "$listing" | awk 'END { print $NF }')
  last_moment=$(echo "$listing" | awk 'END { print $3 }')
}

# restore_from FOLDER [TIME] fills in the page's manifest.
restore_from() {
  open_at "$new"
  replace cluster-1/prod/_archive/shop-nightly "$1"
  replace 'time: "2027-03-01T14:05:09Z"' "${2:+time: \"$2\"}"
}

# seconds TIME uses the pod's date, since that of macOS has other options.
seconds() { in_app date --date "$1" +%s; }

# nothing_lost_before SECONDS: no write that is missing was sent a second or more before that time. The second is for
# the write's way to the archiver, whose clock gives it its time.
nothing_lost_before() {
  lost=$(lost_writes)
  echo "Lost $(echo "$lost" | grep -c .) of $(acknowledged) acknowledged writes, the first at $(echo "$lost" | sed 1q); the limit is $1"
  too_old=$(echo "$lost" | awk -v limit="$1" 'NF && $1 / 1e9 < limit - 1')
  [ -z "$too_old" ] || fail "writes from before $1 are lost: $too_old"
}
