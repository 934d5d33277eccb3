package archive

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

const (
	// maxHeaderLength is that of "$", any length, and the end of the line.
	maxHeaderLength = 24
	// maxNameLength is enough to tell the commands that matter here from all others.
	maxNameLength = len("flushall\r\n") + 1
)

// scanner finds the boundaries and the flushes in a replication stream that arrives in pieces. It keeps no arguments.
type scanner struct {
	// offset is how far it has read. boundary is the end of the last command that is whole and in no transaction.
	offset, boundary int64

	header []byte
	// arguments is how many are left of the command, and bytes how many of the argument, with the end of its line.
	arguments, bytes int64
	// name collects the first argument while readsName is set.
	name          []byte
	readsName     bool
	inTransaction bool
}

func newScanner(boundary int64) scanner { return scanner{offset: boundary, boundary: boundary} }

// scan reads the next piece. It calls flushed with the boundary before each FLUSHALL and FLUSHDB.
func (s *scanner) scan(piece []byte, flushed func(boundary int64)) error {
	for len(piece) > 0 {
		var size int
		if s.bytes > 0 {
			size = int(min(s.bytes, int64(len(piece))))
			s.readArgument(piece[:size], flushed)
		} else {
			if size = bytes.IndexByte(piece, '\n') + 1; size == 0 {
				size = len(piece)
			}
			if err := s.readHeader(piece[:size]); err != nil {
				return err
			}
		}
		piece = piece[size:]
	}
	return nil
}

func (s *scanner) readHeader(piece []byte) error {
	s.offset += int64(len(piece))
	s.header = append(s.header, piece...)
	line, isWhole := bytes.CutSuffix(s.header, []byte("\r\n"))
	if !isWhole && len(s.header) < maxHeaderLength {
		return nil
	}
	s.header = s.header[:0]
	if isWhole && len(line) > 1 {
		count, err := strconv.ParseInt(string(line[1:]), 10, 64)
		switch {
		case err != nil:
		case s.arguments == 0 && line[0] == '*' && count > 0:
			s.arguments, s.name, s.readsName = count, s.name[:0], true
			return nil
		case s.arguments > 0 && line[0] == '$' && count >= 0:
			s.bytes = count + int64(len("\r\n"))
			return nil
		}
	}
	return fmt.Errorf("the replication stream holds no command after offset %d", s.boundary)
}

func (s *scanner) readArgument(piece []byte, flushed func(int64)) {
	s.offset += int64(len(piece))
	s.bytes -= int64(len(piece))
	if s.readsName {
		s.name = append(s.name, piece[:min(len(piece), maxNameLength-len(s.name))]...)
	}
	if s.bytes > 0 {
		return
	}
	if s.readsName {
		s.readsName = false
		switch {
		case s.isNamed("multi"):
			s.inTransaction = true
		case s.isNamed("exec"):
			s.inTransaction = false
		case s.isNamed("flushall"), s.isNamed("flushdb"):
			flushed(s.boundary)
		}
	}
	if s.arguments--; s.arguments == 0 && !s.inTransaction {
		s.boundary = s.offset
	}
}

func (s *scanner) isNamed(command string) bool {
	return len(s.name) == len(command)+len("\r\n") && strings.EqualFold(string(s.name[:len(command)]), command)
}
