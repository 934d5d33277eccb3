package gate

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Each direction of a connection has a small buffer. A larger transfer borrows one of a few large buffers, or keeps to
// its small one if slow clients have them all. What does not fit stays in the sockets, which slows the sender down.
const (
	smallBufferSize = 4 << 10
	largeBufferSize = 128 << 10
	maxLargeBuffers = 64
)

var (
	largeBuffers = sync.Pool{New: func() any { return new([largeBufferSize]byte) }}
	// lentBuffers has an element for each large buffer that is in use.
	lentBuffers = make(chan struct{}, maxLargeBuffers)

	errNotAdmitted = errors.New("the term has ended")
)

// pump copies until the source ends, which is no error. It asks admit before it writes, and then writes only bytes that
// the source had sent by that time.
func pump(destination, source net.Conn, admit func(size int) bool) error {
	small := make([]byte, smallBufferSize)
	for {
		size, err := source.Read(small)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var unread int
		if size == len(small) {
			unread = unreadBytes(source)
		}
		if !admit(size + unread) { // guard: gate-holds-replies
			return errNotAdmitted
		}
		if unread == 0 {
			_, err = destination.Write(small[:size])
		} else {
			err = copyLarge(destination, source, small, unread)
		}
		if err != nil {
			return err
		}
	}
}

// copyLarge writes the full small buffer, and then so many bytes more, which the source's socket holds already.
func copyLarge(destination, source net.Conn, small []byte, unread int) error {
	buffer := small
	select {
	case lentBuffers <- struct{}{}:
		large := largeBuffers.Get().(*[largeBufferSize]byte)
		defer func() {
			largeBuffers.Put(large)
			<-lentBuffers
		}()
		buffer = large[:]
	default:
	}
	for filled := copy(buffer, small); filled+unread > 0; filled = 0 {
		size, err := io.ReadFull(source, buffer[filled:min(len(buffer), filled+unread)])
		if err != nil {
			return err
		}
		if _, err := destination.Write(buffer[:filled+size]); err != nil {
			return err
		}
		unread -= size
	}
	return nil
}

// unreadBytes returns how many bytes a socket has received that have not been read, or 0 if it cannot tell.
func unreadBytes(conn net.Conn) (count int) {
	if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { count, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ) })
	}
	return count
}
