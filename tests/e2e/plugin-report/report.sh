# shellcheck shell=sh
# shellcheck source=tests/e2e/plugin/plugin.sh
. ../plugin/plugin.sh

# secrets prints what the operator has generated for the namespace's instances, one on each line.
secrets() {
  for name in $(k get secrets --output name | grep -e '-agent$'); do
    field "$name" '.data.settings\.json' | base64 -d | grep -Eo '"(agent|operator|replication|sentinel|exporterPassword)":"[^"]+' | sed 's/.*"//'
  done
}

# unpack ARG... writes a bundle, fails if it gives a secret away, and changes to its folder.
unpack() {
  bundle=$(mktemp -d)
  redis report --operator-namespace "$(operator_namespace)" --file - "$@" >"$bundle/report.tar.gz"
  tar -xzf "$bundle/report.tar.gz" -C "$bundle"
  secrets >"$bundle/secrets"
  [ -s "$bundle/secrets" ] || fail "found no generated secrets to look for"
  printf '%s\n' canary Y2FuYXJ5 access-4c1d9e secret-b83f27 >>"$bundle/secrets" # The second is the first in base64.
  cd "$bundle"/redis-report-* || fail "the bundle has no folder"
  if grep -riF -f "$bundle/secrets" .; then fail "the bundle holds a secret"; fi
}

discard() { cd / && rm -r "$bundle"; }
