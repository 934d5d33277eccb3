package gate

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/relay"
)

// silence is how long nothing must arrive, for a reply to count as held.
const silence = 50 * time.Millisecond

// rig is a gate whose server and barriers the test plays.
type rig struct {
	*Gate
	t        *testing.T
	listener net.Listener
	// servers gets the server's end of each connection.
	servers chan net.Conn
	// barriers gets a channel for the result of each barrier, as that begins.
	barriers chan chan error
}

func (r *rig) Pass(ctx context.Context) error {
	result := make(chan error, 1)
	select {
	case r.barriers <- result:
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (*rig) Maintain(context.Context) error { return nil }

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	redistest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// newRig returns a gate whose term waits for its first barrier.
func newRig(t *testing.T) *rig {
	r := &rig{t: t, listener: listen(t), servers: make(chan net.Conn, 1), barriers: make(chan chan error)}
	server := listen(t)
	r.Gate = New(func(context.Context, net.Conn) (net.Conn, error) { return net.Dial("tcp", server.Addr().String()) })
	var running sync.WaitGroup
	running.Go(func() { relay.Serve(t.Context(), r.listener, r.Serve) })
	running.Go(func() {
		relay.Serve(t.Context(), server, func(ctx context.Context, conn net.Conn) {
			r.servers <- conn
			<-ctx.Done()
		})
	})
	running.Go(func() { _ = r.RunTerm(t.Context(), r) })
	t.Cleanup(running.Wait)
	return r
}

func openRig(t *testing.T) *rig {
	r := newRig(t)
	r.nextBarrier() <- nil
	return r
}

func (r *rig) nextBarrier() chan<- error {
	r.t.Helper()
	select {
	case result := <-r.barriers:
		return result
	case <-time.After(5 * time.Second):
		r.t.Fatal("no barrier begins")
		return nil
	}
}

func (r *rig) passAllBarriers() {
	go func() {
		for {
			select {
			case result := <-r.barriers:
				result <- nil
			case <-r.t.Context().Done():
				return
			}
		}
	}()
}

func (r *rig) dialGate() net.Conn {
	client, err := net.Dial("tcp", r.listener.Addr().String())
	redistest.Must(r.t, err)
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) connect() (client, server net.Conn) { return r.dialGate(), <-r.servers }

func (r *rig) send(conn net.Conn, text string) {
	r.t.Helper()
	_, err := io.WriteString(conn, text)
	redistest.Must(r.t, err)
}

// expect fails unless the text arrives, and nothing after it.
func (r *rig) expect(conn net.Conn, want string) {
	r.t.Helper()
	got := make([]byte, len(want))
	redistest.Must(r.t, conn.SetReadDeadline(time.Now().Add(5*time.Second)))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		r.t.Fatalf("got %.40q and %v, want %.40q", got, err, want)
	}
	redistest.Must(r.t, conn.SetReadDeadline(time.Now().Add(silence)))
	if size, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("after %.40q come %d more bytes and %v", want, size, err)
	}
}

func (r *rig) expectClosed(conn net.Conn) {
	r.t.Helper()
	redistest.Must(r.t, conn.SetReadDeadline(time.Now().Add(5*time.Second)))
	if rest, err := io.ReadAll(conn); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("got %q and %v, want only the end", rest, err)
	}
}

func (r *rig) awaitHeld(replies int64) {
	r.t.Helper()
	redistest.Eventually(r.t, "the replies are held", func() error {
		stats := r.Statistics()
		return redistest.Expect(stats.HeldReplies == replies, stats, nil)
	})
}

func TestAReplyWaitsForABarrierThatBeganAfterIt(t *testing.T) {
	r := openRig(t)
	early, earlyServer := r.connect()
	late, lateServer := r.connect()

	r.send(earlyServer, "early")
	first := r.nextBarrier()
	r.send(lateServer, "late")
	r.awaitHeld(2)
	r.expect(early, "")

	first <- nil
	r.expect(early, "early")
	r.expect(late, "")
	r.nextBarrier() <- nil
	r.expect(late, "late")
}

func TestALargeReplyTakesNoLaterOneAlong(t *testing.T) {
	r := openRig(t)
	client, server := r.connect()
	large := string(bytes.Repeat([]byte("x"), 3*smallBufferSize))
	r.send(server, large)
	first := r.nextBarrier()
	r.send(server, "later")

	first <- nil
	r.expect(client, large)
	r.nextBarrier() <- nil
	r.expect(client, "later")
}

func TestOneBarrierServesAllWhoWait(t *testing.T) {
	r := openRig(t)
	_, first := r.connect()
	r.send(first, "first")
	running := r.nextBarrier()
	clients := make([]net.Conn, 5)
	for i := range clients {
		var server net.Conn
		clients[i], server = r.connect()
		r.send(server, "reply")
	}
	r.awaitHeld(6)
	running <- nil
	r.nextBarrier() <- nil
	for _, client := range clients {
		r.expect(client, "reply")
	}
	if stats := r.Statistics(); stats.Barriers.Passed != 2 || stats.Replies != 6 || stats.HeldBytes != 0 {
		t.Errorf("the statistics are %+v", stats)
	}
}

func TestAFailedBarrierReleasesNothingAndClosesEveryClient(t *testing.T) {
	r := openRig(t)
	held, heldServer := r.connect()
	next, nextServer := r.connect()
	idle, _ := r.connect()
	r.send(heldServer, "held")
	failing := r.nextBarrier()
	r.send(nextServer, "next")
	r.awaitHeld(2)

	failing <- errors.New("no majority")
	for _, client := range []net.Conn{held, next, idle, r.dialGate()} {
		r.expectClosed(client)
	}
}

func TestNoRequestRunsBeforeTheFirstBarrier(t *testing.T) {
	r := newRig(t)
	first := r.nextBarrier()
	r.send(r.dialGate(), "request")
	redistest.Eventually(t, "the client waits", func() error { return redistest.Expect(r.HasWaitingClients(), "none", nil) })
	if len(r.servers) > 0 {
		t.Fatal("the client has reached the server")
	}
	first <- nil
	r.expect(<-r.servers, "request")
}

func TestADrainedGateHoldsRequestsBack(t *testing.T) {
	r := openRig(t)
	r.passAllBarriers()
	client, server := r.connect()
	resume := r.Drain(t.Context())
	r.send(client, "request")
	r.expect(server, "")
	resume()
	r.expect(server, "request")
}

func TestClientsThatDoNotReadHoldUpNoOther(t *testing.T) {
	r := openRig(t)
	r.passAllBarriers()
	endless := make([]byte, 1<<20)
	for range 2 * maxLargeBuffers {
		client, server := r.connect()
		redistest.Must(t, errors.Join(client.(*net.TCPConn).SetReadBuffer(4096), server.(*net.TCPConn).SetWriteBuffer(64<<10)))
		go func() {
			for err := error(nil); err == nil; {
				_, err = server.Write(endless)
			}
		}()
	}
	redistest.Eventually(t, "they have all large buffers", func() error {
		return redistest.Expect(len(lentBuffers) == maxLargeBuffers, len(lentBuffers), nil)
	})

	client, server := r.connect()
	large := make([]byte, 4<<20)
	_, _ = rand.Read(large)
	for _, ends := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() { _, _ = ends[0].Write(large) }()
		r.expect(ends[1], string(large))
	}
}

func TestAClientThatHasFinishedSendingGetsItsReply(t *testing.T) {
	r := openRig(t)
	r.passAllBarriers()
	client, server := r.connect()
	redistest.Must(t, client.(*net.TCPConn).CloseWrite())
	r.expectClosed(server)
	r.send(server, "reply")
	r.expect(client, "reply")
}
