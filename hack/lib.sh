# shellcheck shell=bash
# The start of every script in hack/: strict mode, the environment, and the repository root as working directory.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source hack/env.sh

export KIND_CLUSTER=redis-operator

die() { echo "${0##*/}: $*" >&2; exit 1; }
step() { printf '\n==> [%3d s] %s\n' "$SECONDS" "$*"; }
have() { command -v "$1" >/dev/null; }
on_kind() { [[ -e $KIND_KUBECONFIG ]]; }
