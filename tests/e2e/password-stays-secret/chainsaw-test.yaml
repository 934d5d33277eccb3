apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: password-stays-secret
spec:
  description: The password appears in no log, event, status, ConfigMap, pod spec or process argument.
  steps:
    - try:
        - apply: {file: ../shared/password.yaml}
        - apply: {file: ../shared/exported.yaml}
        - script:
            content: |
              . ../lib.sh
              encoded=$(field secret/redis-password .data.password)
              password=$(echo "$encoded" | base64 -d)
              clean() {
                text=$("$@")
                [ -n "$text" ] || fail "nothing to search in: $*"
                if printf '%s\n' "$text" | grep -F -e "$password" -e "$encoded"; then fail "the password is in: $*"; fi
              }

              ready redis/cache redisreplication/store redissentinel/store
              expect OK cli cache-0 auth "$password"
              expect OK cli store-0 auth "$password"
              clean k logs store-0 --all-containers
              delete_primary store

              clean operator_log
              clean k get redis-operator,events,configmaps,statefulsets,pods,services --output yaml
              for pod in $(pods redis_setup_type); do
                clean k logs "$pod" --all-containers
                clean k exec --quiet "$pod" -- sh -c 'cat /proc/[0-9]*/cmdline | tr "\0" " "'
              done
