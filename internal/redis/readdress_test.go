package redis_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redis-operator/redis-operator/internal/redis"
)

func bulkStrings(texts ...string) string {
	var encoded strings.Builder
	for _, text := range texts {
		fmt.Fprintf(&encoded, "$%d\r\n%s\r\n", len(text), text)
	}
	return encoded.String()
}

func TestReaddressReplacesAddressesAndNothingElse(t *testing.T) {
	directory := map[redis.Address]redis.Address{
		{Host: "10.0.0.1", Port: 6379}:  {Host: "a.example.com", Port: 30001},
		{Host: "10.0.0.11", Port: 6379}: {Host: "192.0.2.2", Port: 30002},
	}
	long := bulkStrings(strings.Repeat("$8\r\n10.0.0.1\r\n", 10000))
	for name, c := range map[string]struct{ reply, want string }{
		"the primary": {"*2\r\n" + bulkStrings("10.0.0.1", "6379"), "*2\r\n" + bulkStrings("a.example.com", "30001")},
		"a replica in RESP3": {
			"%4\r\n" + bulkStrings("name", "10.0.0.11:6379", "ip", "10.0.0.11", "port", "6379", "slave-repl-offset", "6379"),
			"%4\r\n" + bulkStrings("name", "192.0.2.2:30002", "ip", "192.0.2.2", "port", "30002", "slave-repl-offset", "6379"),
		},
		"a switch":           {bulkStrings("group 10.0.0.1 6379 10.0.0.11 6379"), bulkStrings("group a.example.com 30001 192.0.2.2 30002")},
		"an unknown address": {bulkStrings("10.0.0.3", "6379"), bulkStrings("10.0.0.3", "6379")},
		"no strings":         {"+OK\r\n-ERR no\r\n:1\r\n$-1\r\n_\r\n", "+OK\r\n-ERR no\r\n:1\r\n$-1\r\n_\r\n"},
		"a long string":      {long, long},
	} {
		for _, sentinel := range []io.Reader{strings.NewReader(c.reply), iotest.OneByteReader(strings.NewReader(c.reply))} {
			var got strings.Builder
			err := redis.Readdress(&got, sentinel, func() map[redis.Address]redis.Address { return directory })
			if !errors.Is(err, io.EOF) || got.String() != c.want {
				t.Errorf("%s: got %.300q, %v", name, got.String(), err)
			}
		}
	}
}
