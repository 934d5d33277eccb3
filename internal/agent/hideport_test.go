package agent

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestHidePortChangesOnlyThePort(t *testing.T) {
	next := encodeCommand([]string{"PSYNC", "?", "-1"})
	for _, request := range []string{
		"REPLCONF listening-port 6379",
		"REPLCONF capa eof rdb-only 1 rdb-channel 1 listening-port 6379",
		"REPLCONF capa eof",
	} {
		requests := bufio.NewReader(bytes.NewReader(append(encodeCommand(strings.Fields(request)), next...)))
		var got bytes.Buffer
		err := hidePort(requests, &got)
		_, _ = io.Copy(&got, requests)
		want := append(encodeCommand(strings.Fields(strings.Replace(request, "6379", "99998", 1))), next...)
		if err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("got %q, %v; want %q", got.Bytes(), err, want)
		}
	}
}
