package redis

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// maxRewrittenBytes is far above any string of a Sentinel that holds an address. Longer ones pass unread.
const maxRewrittenBytes = 64 << 10

// Readdress copies a Sentinel's replies to a client until either fails, and replaces the addresses in them. directory
// maps each address to its replacement, and is asked whenever the Sentinel has sent something new.
//
// An address is either within one string, as in events and INFO, or in two: one for the host and a later one for the
// port. So the nesting of the replies does not matter, and RESP2 and RESP3 are handled alike.
func Readdress(client io.Writer, sentinel io.Reader, directory func() map[Address]Address) error {
	from, to := bufio.NewReader(sentinel), bufio.NewWriter(client)
	var r rewriter
	for {
		if from.Buffered() == 0 {
			if err := to.Flush(); err != nil {
				return err
			}
			if _, err := from.Peek(1); err != nil {
				return err
			}
			r.use(directory())
		}
		if err := r.copyElement(to, from); err != nil {
			return err
		}
	}
}

type rewriter struct {
	directory map[Address]Address
	inText    *strings.Replacer
	// awaitsPort is the address whose host was the last to be replaced, until its port has been too.
	awaitsPort Address
}

func (r *rewriter) use(directory map[Address]Address) {
	var pairs []string
	for inside, outside := range directory {
		pairs = append(pairs, inside.String(), outside.String())
		for _, format := range []string{"%s %d", "%s:%d"} {
			pairs = append(pairs, fmt.Sprintf(format, inside.Host, inside.Port), fmt.Sprintf(format, outside.Host, outside.Port))
		}
	}
	r.directory, r.inText = directory, strings.NewReplacer(pairs...)
}

// copyElement copies one line, and the string that it announces if it does.
func (r *rewriter) copyElement(to *bufio.Writer, from *bufio.Reader) error {
	line, err := from.ReadBytes('\n')
	if err != nil {
		return err
	}
	length, err := strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	announcesString := strings.IndexByte("$=!", line[0]) >= 0 && err == nil && length >= 0
	if !announcesString || length > maxRewrittenBytes {
		if _, err = to.Write(line); err == nil && announcesString {
			_, err = io.CopyN(to, from, int64(length+len("\r\n")))
		}
		return err
	}
	content := make([]byte, length+len("\r\n"))
	if _, err := io.ReadFull(from, content); err != nil {
		return err
	}
	text := r.rewrite(string(content[:length]))
	_, err = fmt.Fprintf(to, "%c%d\r\n%s\r\n", line[0], len(text), text)
	return err
}

func (r *rewriter) rewrite(text string) string {
	if outside, isAwaited := r.directory[r.awaitsPort]; isAwaited && text == strconv.Itoa(r.awaitsPort.Port) {
		r.awaitsPort = Address{}
		return strconv.Itoa(outside.Port)
	}
	for inside, outside := range r.directory {
		if text == inside.Host {
			r.awaitsPort = inside
			return outside.Host
		}
	}
	return r.inText.Replace(text)
}
