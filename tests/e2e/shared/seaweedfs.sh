# shellcheck shell=sh disable=SC2034 # backup.sh uses the variable.
# SeaweedFS over HTTP, as the suites' S3 server.

STORE_URL=http://store:8333

start_store() { k apply --filename ../shared/seaweedfs.yaml; }

make_bucket() {
  ready pod/store
  echo 's3.bucket.create -name backups' | k exec --quiet --stdin store -- weed shell -master 127.0.0.1:9333 -filer 127.0.0.1:8888
}

# stored FOLDER prints "yes" if the folder holds a manifest, and otherwise "no".
stored() {
  k exec --quiet store -- sh -c "wget -qO /dev/null http://127.0.0.1:8888/buckets/backups/$1/manifest.json && echo yes || echo no"
}

# remove_file KEY deletes one object from the bucket.
remove_file() {
  echo "fs.rm /buckets/backups/$1" | k exec --quiet --stdin store -- weed shell -master 127.0.0.1:9333 -filer 127.0.0.1:8888
}

# last_shard FOLDER prints the name of the file of a backup's last shard.
last_shard() {
  k exec --quiet store -- wget -qO - "http://127.0.0.1:8888/buckets/backups/$1/manifest.json" | grep -o 'shard-.*\.rdb' | tail -n 1
}
