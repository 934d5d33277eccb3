#!/usr/bin/env bash
# Usage: hack/bench.sh [PATTERN]
# Runs the benchmarks whose names match, one at a time. Profiles go to bin/profiles.
source "$(dirname "$0")/lib.sh"

if on_kind; then die "the benchmarks read the local cluster's processes and audit log, and cannot run on kind"; fi
hack/cluster.sh status
hack/tools.sh
hack/build.sh bin/image
mapfile -t packages < <(grep -rlE '^func (Benchmark|TestBench)' --include '*_test.go' . | xargs dirname | sort -u)
go test -tags bench -p 1 -v -run "^TestBench.*${1:-}" -bench "${1:-.}" -benchtime 1x -timeout 3h "${packages[@]}"
