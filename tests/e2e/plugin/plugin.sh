# shellcheck shell=sh
# shellcheck source=tests/e2e/backup.sh
. ../backup.sh

root=$(cd ../../.. && pwd)
PATH=$root/bin/plugin:$root/cmd/kubectl-redis:$PATH

redis() { kubectl redis --namespace "$NAMESPACE" "$@"; }
uid() { field "pod/$1" .metadata.uid; }

# outcome ARG... prints what the plugin does, and then "exit CODE", on one line.
outcome() { { code=0; redis "$@" 2>&1 || code=$?; echo "exit $code"; } | tr '\n' ' ' | sed 's/ $//'; }

piped() { input=$1; shift; echo "$input" | redis "$@"; }

# typed LINE types into an interactive client, once it has shown its prompt. script(1) is the terminal.
typed() {
  screen=$(mktemp)
  # shellcheck disable=SC2094 # The typist reads the screen.
  { eventually '.*:6379> .*' cat "$screen"; printf '%s\r' "$1"; eventually '".*".*' cat "$screen"; printf 'quit\r'; } |
    TERM=xterm script --quiet --return --command "stty cols 80 rows 24; kubectl redis --namespace $NAMESPACE cli shop" /dev/null >"$screen"
  tr -d '\r' <"$screen"
  rm "$screen"
}
