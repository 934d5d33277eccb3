# shellcheck shell=bash
# The provisioner of the `standard` storage class, and of any other that names it.

# A directory per claim, on the node that the scheduler chose.
provision_volumes() {
  local claim uid node
  while sleep 1; do
    kubectl get pvc -A --watch -o json | jq -c --unbuffered '
      select(.status.phase == "Pending" and .metadata.annotations["volume.kubernetes.io/storage-provisioner"] == "localcluster.test/dir" and
        .metadata.annotations["volume.kubernetes.io/selected-node"] and (.spec.volumeName | not))' |
      while read -r claim; do
        read -r uid node < <(jq -r '.metadata | .uid + " " + .annotations["volume.kubernetes.io/selected-node"]' <<<"$claim")
        mkdir -p "$LC_STATE/volumes"
        mkdir -m 777 "$LC_STATE/volumes/pvc-$uid" 2>/dev/null || continue
        jq --arg node "$node" --arg path "$LC_STATE/volumes/pvc-$uid" '{
          apiVersion: "v1", kind: "PersistentVolume",
          metadata: {name: ("pvc-" + .metadata.uid), annotations: {"pv.kubernetes.io/provisioned-by": "localcluster.test/dir"}},
          spec: {capacity: .spec.resources.requests, accessModes: .spec.accessModes, storageClassName: .spec.storageClassName,
            claimRef: (.metadata | {namespace, name, uid}), local: {path: $path}, persistentVolumeReclaimPolicy: "Delete",
            nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
              {key: "kubernetes.io/hostname", operator: "In", values: [$node]}]}]}}}}' <<<"$claim" | kubectl create -f - || true
      done || true
  done
}

expand_volumes() {
  local namespace claim volume size
  while sleep 1; do
    kubectl get pvc -A --watch -o json | jq -r --unbuffered '.spec.resources.requests.storage as $size |
      select(.status.phase == "Bound" and .spec.volumeName == "pvc-" + .metadata.uid and .status.capacity.storage != $size) |
      [.metadata.namespace, .metadata.name, .spec.volumeName, $size] | @tsv' |
      while read -r namespace claim volume size; do
        kubectl patch pv "$volume" -p "spec: {capacity: {storage: '$size'}}"
        kubectl patch pvc "$claim" -n "$namespace" --subresource status -p "status: {capacity: {storage: '$size'}}"
      done || true
  done
}

delete_volumes() {
  local volume
  while sleep 1; do
    kubectl get pv --watch -o json | jq -r --unbuffered '
      select(.status.phase == "Released" and .spec.persistentVolumeReclaimPolicy == "Delete") | .metadata.name' |
      while read -r volume; do
        rm -r "$LC_STATE/volumes/$volume" 2>/dev/null && kubectl delete pv "$volume" --wait=false
      done || true
  done
}
