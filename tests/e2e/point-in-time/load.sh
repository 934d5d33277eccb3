#!/bin/sh
# Usage: load.sh HOST DATABASES
# Runs in the client's pod. It writes every type of data, in ways whose effects depend on the server's clock, its random
# numbers and the selected database, until /tmp/stop exists or ten minutes have passed.

commands() {
  for tag in a b c d e f; do
    [ "$2" = 1 ] || echo "select $(($1 % $2))"
    sed "s/#/{$tag$(($1 % 7))}/g" <<COMMANDS
incr #counter
set #expiring 5 ex 100000
incr #expiring
sadd #set a$1 b$1 c$1
spop #set 2
xadd #stream * round $1
zincrby #sorted 1.5 member$(($1 % 5))
pfadd #log $1
setbit #bits $1 1
geoadd #places 13.4 52.5 place$1
eval "return redis.call('append', KEYS[1], redis.call('time')[2])" 1 #script
multi
rpush #list $1
hincrbyfloat #hash field 0.1
exec
COMMANDS
  done
}

rm -f /tmp/stop
deadline=$(($(date +%s) + 600))
round=0
while [ ! -e /tmp/stop ] && [ "$(date +%s)" -lt "$deadline" ]; do
  round=$((round + 1))
  commands "$round" "$2" | timeout 5 redis-cli --tls --insecure -c -h "$1" >/dev/null 2>&1
  sleep 0.1 # The pace of the load.
done
