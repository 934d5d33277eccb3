package backup

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// silenceTimeout is generous: a server sends a newline every second while it prepares a snapshot, and pings its replicas.
const silenceTimeout = 2 * time.Minute

// replicaLink is a connection on which this program acts as a replica.
type replicaLink struct {
	socket net.Conn
	stream *bufio.Reader
}

func newReplicaLink(socket net.Conn) replicaLink {
	return replicaLink{socket: socket, stream: bufio.NewReader(socket)}
}

// dialAsReplica returns a connection that has logged in, and its socket, which is closed when ctx ends.
// wrap may be nil.
func (s Source) dialAsReplica(ctx context.Context, address redis.Address, wrap func(net.Conn) net.Conn) (*redis.Conn, net.Conn, error) {
	dialCtx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	login := redis.Dialer{User: agentapi.ReplicationUser, Password: s.Credentials.Replication, TLS: s.ClientTLS, Wrap: wrap}
	conn, err := login.Dial(dialCtx, address)
	if err != nil {
		return nil, nil, err
	}
	if err := conn.Ping(dialCtx); err != nil {
		conn.Close()
		return nil, nil, err
	}
	socket := conn.Stream()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return conn, socket, nil
}

func (l replicaLink) call(command string) (reply string, err error) {
	l.extendDeadline()
	if _, err := io.WriteString(l.socket, command+"\r\n"); err != nil {
		return "", err
	}
	return l.readReply()
}

func (l replicaLink) readReply() (reply string, err error) {
	for err == nil && reply == "" {
		l.extendDeadline()
		reply, err = l.stream.ReadString('\n')
		reply = strings.TrimSpace(reply)
	}
	if refusal, refused := strings.CutPrefix(reply, "-"); refused {
		return "", errors.New(refusal)
	}
	return reply, err
}

func (l replicaLink) extendDeadline() { _ = l.socket.SetDeadline(time.Now().Add(silenceTimeout)) }
