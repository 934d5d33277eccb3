#!/usr/bin/env bash
# Usage: hack/guards.sh [PATTERN [RAPID_FLAG...]]
# Removes each guard in turn, or those whose name matches, and fails unless a simulation or a test notices.
source "$(dirname "$0")/lib.sh"

go run ./hack/guards "$@"
