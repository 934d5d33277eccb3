package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/engine"
)

const markLength = 40

// snapshot reads the RDB that a server sends to a replica. It returns io.EOF only at its true end.
type snapshot struct {
	replicaLink
	// position is where in the server's history it was taken.
	position archive.Position
	// mark ends a snapshot that is sent as it is made. Otherwise left is how many bytes are to come.
	mark []byte
	left int64
}

// requestSnapshot returns once the snapshot has been taken. The socket must be logged in.
func requestSnapshot(socket net.Conn, release engine.Engine) (*snapshot, error) {
	s := &snapshot{replicaLink: replicaLink{socket: socket, stream: bufio.NewReaderSize(socket, 256<<10)}}
	commands := []string{"REPLCONF capa eof", "REPLCONF rdb-only 1"}
	if release.Flavor == engine.Valkey && release.AtLeast(8, 0) {
		// Otherwise it writes an old format, and fails on what that cannot hold.
		commands = append(commands, fmt.Sprintf("REPLCONF version %d.%d.0", release.Major, release.Minor))
	}
	for _, command := range commands {
		if _, err := s.call(command); err != nil {
			return nil, fmt.Errorf("%s: %w", command, err)
		}
	}
	reply, err := s.call("PSYNC ? -1")
	if err == nil {
		_, err = fmt.Sscanf(reply, "+FULLRESYNC %s %d", &s.position.ReplID, &s.position.Offset)
	}
	if err == nil {
		reply, err = s.readReply()
	}
	if err != nil {
		return nil, fmt.Errorf("PSYNC: %w", err)
	}
	if mark, ok := strings.CutPrefix(reply, "$EOF:"); ok && len(mark) == markLength {
		s.mark = []byte(mark)
		return s, nil
	}
	s.left, _ = strconv.ParseInt(strings.TrimPrefix(reply, "$"), 10, 64)
	if s.left <= 0 {
		return nil, fmt.Errorf("PSYNC: unexpected answer %q", reply)
	}
	return s, nil
}

func (s *snapshot) Read(into []byte) (n int, err error) {
	s.extendDeadline()
	if s.mark != nil {
		n, err = s.readToMark(into)
	} else if s.left > 0 {
		n, err = s.stream.Read(into[:min(int64(len(into)), s.left)])
		s.left -= int64(n)
	}
	switch {
	case err != nil: // Not wrapped: the uploader takes any kind of EOF for the end.
		return n, errors.New("the snapshot broke off: " + err.Error())
	case n == 0 && len(into) > 0:
		return 0, io.EOF
	}
	return n, nil
}

// readToMark reads a snapshot that ends with the mark, and returns 0 once only the mark is left. It holds back the last
// bytes that have arrived, since they may be the start of the mark. It cannot wait for the socket to close, as Redis
// 6.2 keeps it open.
func (s *snapshot) readToMark(into []byte) (int, error) {
	if _, err := s.stream.Peek(markLength); err != nil {
		return 0, err
	}
	window, _ := s.stream.Peek(min(s.stream.Buffered(), len(into)+markLength-1))
	end := bytes.Index(window, s.mark)
	if end < 0 {
		end = len(window) - markLength + 1
	}
	return s.stream.Discard(copy(into, window[:end]))
}
