# shellcheck shell=sh disable=SC2034 # backup.sh uses the variable.
# MinIO over HTTPS with a private CA, as the suites' S3 server. It has the same functions as seaweedfs.sh.

STORE_URL=https://store:8333

start_store() {
  dir=$(mktemp -d)
  certificate "$dir/ca"
  certificate "$dir/store" store "$dir/ca"
  k create secret generic store-tls --from-file "public.crt=$dir/store.crt" --from-file "private.key=$dir/store.key"
  k create secret generic s3-credentials --from-file "$dir/ca.crt" \
    --from-literal AWS_ACCESS_KEY_ID=access-4c1d9e --from-literal AWS_SECRET_ACCESS_KEY=secret-b83f27
  rm -r "$dir"
  k apply --filename ../shared/minio.yaml
}

make_bucket() {
  ready pod/store
  k exec store -- mkdir /data/backups
}

stored() { k exec --quiet store -- sh -c "test -e /data/backups/$1/manifest.json && echo yes || echo no"; }

remove_file() { k exec --quiet store -- rm -r "/data/backups/$1"; }

last_shard() { k exec --quiet store -- ls "/data/backups/$1" | grep '^shard-' | tail -n 1; }
