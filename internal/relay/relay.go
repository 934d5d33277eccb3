// Package relay passes connections on unchanged, and tells those that speak TLS from those that do not.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// tlsHandshake is the first byte of every TLS connection. No command of Redis or HTTP starts with it.
const tlsHandshake = 0x16

// acceptRetryInterval is the pause after a failure to accept, as when the process has no file descriptor left.
const acceptRetryInterval = 50 * time.Millisecond

// StartsWithTLS waits for the first byte of a TCP connection, and leaves it unread.
func StartsWithTLS(conn net.Conn) (bool, error) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return false, err
	}
	var first [1]byte
	// After the end of the stream or an error, first stays zero, and the caller's own read finds out.
	err = raw.Read(func(fd uintptr) bool {
		_, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)
	})
	return first[0] == tlsHandshake, err
}

// Serve calls handle for each connection, and closes it afterwards. When ctx ends it closes the listener and all
// connections, and returns once the handlers have.
func Serve(ctx context.Context, listener net.Listener, handle func(context.Context, net.Conn)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetryInterval)
			continue
		}
		handlers.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			handle(ctx, conn)
		})
	}
}

// Splice copies in both directions, and then closes both connections. A client that has only finished sending still gets
// the server's replies.
func Splice(client, server net.Conn) {
	defer client.Close()
	defer server.Close()
	go SendRequests(client, server)
	_, _ = io.Copy(client, server)
}

// SendRequests copies from the client to the server until the client has finished, and tells the server so.
func SendRequests(client, server net.Conn) {
	_, err := io.Copy(server, client)
	EndRequests(server, err)
}

// EndRequests tells the server that no more requests come. Unless err is nil, its replies are given up too.
func EndRequests(server net.Conn, err error) {
	if half, canCloseHalf := server.(interface{ CloseWrite() error }); canCloseHalf && err == nil {
		_ = half.CloseWrite()
	} else {
		_ = server.Close()
	}
}
