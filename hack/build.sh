#!/usr/bin/env bash
# Usage: hack/build.sh DIR
# Builds the contents of the operator's image into DIR, for Linux and $GOARCH.
source "$(dirname "$0")/lib.sh"

out=${1:?usage: hack/build.sh DIR}
export GOOS=linux
go build -ldflags '-s -w' -o "$out/operator" .
go build -ldflags '-s -w' -o "$out/agent" ./cmd/agent
go build -ldflags '-s -w' -o "$out/backup" ./cmd/backup
# Redis pods run these under any UID.
chmod 755 "$out"/{operator,agent,backup}
