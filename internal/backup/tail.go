package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	tailBufferSize = 128 << 10
	// gatherTime lets writes gather between two reads, which costs the server and the archiver far fewer wake-ups.
	gatherTime = 5 * time.Millisecond
	// keepAliveInterval is well within any repl-timeout.
	keepAliveInterval = time.Second
	// roomTimeout is how long the server may have to buffer for an archiver whose store is slow.
	roomTimeout = time.Second
)

var errStoreTooSlow = errors.New("S3 takes the writes too slowly")

// tail is a connection that takes one shard's stream from one server.
type tail struct {
	runID  string
	cancel context.CancelFunc
	done   chan struct{}
}

func (t *tail) isRunning() bool {
	if t == nil {
		return false
	}
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

// stop returns once nothing more is recorded. It accepts nil.
func (t *tail) stop() {
	if t != nil {
		t.cancel()
		<-t.done
	}
}

func (g *generation) startTail(ctx context.Context, source Source, shard int, from server) *tail {
	ctx, cancel := context.WithCancel(ctx)
	t := &tail{runID: from.info.RunID, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer cancel()
		err := g.receive(ctx, source, shard, from)
		close(t.done)
		if ctx.Err() == nil {
			g.archiver.Log.Info("The stream has broken off", "shard", shard, "server", from.address, "reason", redis.Cause(err))
			notify(g.tailEnded)
		}
	}()
	return t
}

// receive records the stream until the connection fails.
func (g *generation) receive(ctx context.Context, source Source, shard int, from server) error {
	position := g.recorder.Position(shard)
	// A server that is asked for bytes that it does not have yet would fork for a full sync.
	if from.info.Offset < position.Offset && !source.catchesUp(ctx, from, redis.Info{ReplID: position.ReplID, Offset: position.Offset}) {
		return errors.New("the server is behind the archive")
	}
	conn, socket, err := source.dialAsReplica(ctx, from.address, newGatheringConn)
	if err != nil {
		return err
	}
	defer conn.Close()
	link := newReplicaLink(socket)
	if err := link.continueFrom(position); err != nil {
		return err
	}
	go link.keepAlive(ctx)

	piece := make([]byte, tailBufferSize)
	for {
		link.extendDeadline()
		size, err := link.stream.Read(piece)
		if err != nil {
			return err
		}
		if err := g.record(ctx, shard, piece[:size]); err != nil {
			return err
		}
	}
}

// gatheringConn pauses after a read that has emptied the socket. It lies beneath TLS, which returns each of the server's
// writes by itself, and would otherwise pause after each.
type gatheringConn struct {
	net.Conn
	buffered  *bufio.Reader
	isDrained bool
}

func newGatheringConn(socket net.Conn) net.Conn {
	return &gatheringConn{Conn: socket, buffered: bufio.NewReaderSize(socket, tailBufferSize)}
}

func (c *gatheringConn) Read(into []byte) (int, error) {
	if c.buffered.Buffered() == 0 {
		if c.isDrained {
			time.Sleep(gatherTime)
		}
		if _, err := c.buffered.Peek(1); err != nil {
			return 0, err
		}
		c.isDrained = c.buffered.Buffered() < tailBufferSize/2
	}
	return c.buffered.Read(into)
}

// continueFrom asks for the stream after a position, under that very ID. It takes no full sync.
func (l replicaLink) continueFrom(position archive.Position) error {
	for _, command := range []string{fmt.Sprint("REPLCONF listening-port ", redis.ArchiverPort), "REPLCONF capa eof capa psync2"} {
		if _, err := l.call(command); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
	}
	reply, err := l.call(fmt.Sprint("PSYNC ", position.ReplID, " ", position.Offset+1))
	if err != nil {
		return fmt.Errorf("PSYNC: %w", err)
	}
	if reply != "+CONTINUE "+position.ReplID {
		verb, _, _ := strings.Cut(reply, " ")
		return fmt.Errorf("the server's history has changed (%s)", verb)
	}
	return nil
}

// keepAlive acknowledges offset 0, so that the archiver never counts toward a WAIT.
func (l replicaLink) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()
	for {
		if _, err := io.WriteString(l.socket, "*3\r\n$8\r\nREPLCONF\r\n$3\r\nACK\r\n$1\r\n0\r\n"); err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// notify never blocks. The channel must have room for one element.
func notify(events chan<- struct{}) {
	select {
	case events <- struct{}{}:
	default:
	}
}
