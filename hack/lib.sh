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

# go_build OUTPUT PACKAGE builds a program as it is released, with $VERSION in it.
go_build() { go build -ldflags "-s -w -X $(go list -m)/internal/version.Version=${VERSION:-dev}" -o "$1" "$2"; }

# pack TAR_ARG... writes an archive that depends on nothing but the files' names and contents.
pack() { tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go=rX "$@"; }
