# shellcheck shell=sh
# Runs the manifests and commands of a page in docs/, so that the page and its suite cannot differ.
# Source it after lib.sh or backup.sh, in a suite that calls open_page first.
#
# The page names a fenced block in a comment on the line before it, which readers do not see:
#
#   <!-- step: NAME -->      a yaml block, which is applied, or an sh block, which is run
#   <!-- output: NAME -->    what that step prints. Spacing does not count, and "..." stands for any text.

# open_page FILE [NAMESPACE] chooses the page, and the namespace in which its steps run.
open_page() {
  PAGE=$(cd ../../../docs && pwd)/$1
  if [ -z "${reader:-}" ]; then
    reader=$(mktemp -d)
    trap 'rm -rf "$reader"' EXIT
  fi
  mkdir -p "$reader/bin"
  : >"$reader/replacements"
  (umask 077 && kubectl config view --raw --flatten --minify >"$reader/kubeconfig.new")
  mv "$reader/kubeconfig.new" "$reader/kubeconfig"
  kubectl --kubeconfig "$reader/kubeconfig" config set-context --current --namespace "${2:-$NAMESPACE}" >/dev/null
}

# replace TEXT VALUE puts the suite's value where a reader would put their own, in all later steps and outputs.
replace() { printf '%s\t%s\n' "$1" "$2" >>"$reader/replacements"; }

# install_plugin lets the steps call `kubectl redis`.
install_plugin() { go build -o "$reader/bin/kubectl-redis" ../../../cmd/kubectl-redis; }

# block KIND NAME prints the block's language on one line, and then its text. It fails if the page has no such block.
block() {
  awk -v marker="<!-- $1: $2 -->" -v replacements="$reader/replacements" '
    function replaced(line,    i, at, done) {
      for (i = 1; i <= count; i++) {
        for (done = ""; (at = index(line, old[i])) > 0; line = substr(line, at + length(old[i])))
          done = done substr(line, 1, at - 1) new[i]
        line = done line
      }
      return line
    }
    BEGIN { while ((getline pair <replacements) > 0) { split(pair, part, "\t"); old[++count] = part[1]; new[count] = part[2] } }
    inside && /^ *```$/ { found = 1; exit }
    inside { print replaced(substr($0, indent)); next }
    marked && (indent = index($0, "```")) { inside = 1; print substr($0, indent + 3); next }
    { marked = index($0, marker) }
    END { exit !found }' "$PAGE"
}

# as_reader COMMAND... runs in an empty folder, with the page's namespace as the default.
as_reader() (
  mkdir -p "$reader/home" && cd "$reader/home" || exit
  KUBECONFIG=$reader/kubeconfig PATH=$reader/bin:$PATH "$@"
)

# save NAME FILE stores a step as a file in the reader's folder, for a later step that names it.
save() {
  block step "$1" >"$reader/step" || fail "$PAGE has no step $1"
  sed 1d "$reader/step" | as_reader tee "$2" >/dev/null
  echo "$1" >>"$reader/followed"
}

# follow NAME... carries out the steps. It fails if a command does, or if a step prints other than the page says.
# The last step's output is left in $printed.
follow() {
  for step; do
    echo "== $step"
    save "$step" .step
    case $(sed 1q "$reader/step") in
      yaml) printed=$(as_reader kubectl apply --filename - <"$reader/home/.step") ;;
      sh) printed=$(as_reader bash -e -o pipefail .step) ;;
      *) fail "it is neither yaml nor sh" ;;
    esac || fail "step $step of $PAGE failed, after printing: $printed"
    printf '%s\n' "$printed"
    if block output "$step" >"$reader/output"; then check_output; fi
  done
}

one_line() { tr -d '\r' | tr -s ' \t' ' ' | sed 's/^ //; s/ $//' | tr '\n' '~'; }

check_output() {
  pattern=$(sed 1d "$reader/output" | one_line | sed 's/[][\\.*^$]/\\&/g; s/\\\.\\\.\\\./.*/g')
  printf '%s\n' "$printed" | one_line | grep -qx -- "$pattern" ||
    fail "step $step should print: $(sed 1d "$reader/output")"
}

# followed_all fails if the page has a step that this script has not run, or a yaml or sh block with no name.
followed_all() {
  unnamed=$(awk '/^ *```(yaml|sh)$/ && previous !~ /<!-- step: / { print NR } { previous = $0 }' "$PAGE")
  [ -z "$unnamed" ] || fail "$PAGE has blocks with no name, at lines $unnamed"
  missed=$(sed -n 's/^ *<!-- step: \(.*\) -->$/\1/p' "$PAGE" | grep -vxFf "$reader/followed" || true)
  [ -z "$missed" ] || fail "no test follows these steps of $PAGE: $missed"
}
