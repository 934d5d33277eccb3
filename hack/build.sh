#!/usr/bin/env bash
# Usage: hack/build.sh DIR
# Builds the contents of the operator's image into DIR, for Linux and $GOARCH.
source "$(dirname "$0")/lib.sh"

out=${1:?usage: hack/build.sh DIR}
export GOOS=linux
go_build "$out/operator" .
go_build "$out/agent" ./cmd/agent
go_build "$out/backup" ./cmd/backup
# Redis pods run these under any UID.
chmod 755 "$out"/{operator,agent,backup}
