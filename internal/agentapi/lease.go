package agentapi

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"time"

	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// LeaseProtocol is the first protocol version whose agents take part in the lease.
const LeaseProtocol = 2

// The calls between agents, which need the LeaseToken. PathBeats upgrades to BeatsProtocol: a line of JSON for each beat,
// and one for its answer.
const (
	PathBeats     = "/v1/lease/beats"
	PathVote      = "/v1/lease/vote"
	BeatsProtocol = "redis-lease"
)

// The operator's control calls about the lease.
const (
	PathElect           = "/v1/lease/elect"
	PathDismissReplicas = "/v1/lease/dismiss"
	PathWitness         = "/v1/lease/witness"
	PathCloseTerm       = "/v1/lease/close"
)

// LeaseToken returns the token of beats and votes for the agent beside one server. No other agent accepts it,
// because a primary sends beats to any replica, even one that is no pod of the instance.
//
// It derives from the one credential that a replication shares with a RedisSentinel, whose agents serve as its witnesses.
func (c Credentials) LeaseToken(receiver redis.Address) string {
	if c.Sentinel == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(c.Sentinel))
	mac.Write([]byte("lease " + receiver.String()))
	return hex.EncodeToString(mac.Sum(nil))
}

// PeerClient returns a client for the calls between agents, of the agent beside a server or a Sentinel.
func (s Settings) PeerClient(server redis.Address) Client {
	client := s.Client(server)
	client.Token = s.Credentials.LeaseToken(server)
	return client
}

// Vote asks the agent for its vote.
func (c Client) Vote(ctx context.Context, candidacy lease.Candidacy) (lease.Verdict, error) {
	return post[lease.Verdict](ctx, c, PathVote, candidacy)
}

// BeatStream is a primary's connection to one voter. After an error it can only be closed.
type BeatStream struct {
	conn  net.Conn
	lines *bufio.Scanner
}

func newBeatStream(conn net.Conn) *BeatStream {
	return &BeatStream{conn: conn, lines: bufio.NewScanner(conn)}
}

// DialBeats opens a stream to the agent.
func (c Client) DialBeats(ctx context.Context) (*BeatStream, error) {
	conn, err := c.dialUpgraded(ctx, PathBeats, BeatsProtocol)
	if err != nil {
		return nil, err
	}
	return newBeatStream(conn), nil
}

// Exchange sends a beat, and waits until the deadline for its answer.
func (s *BeatStream) Exchange(beat lease.Beat, deadline time.Time) (lease.Answer, error) {
	if err := s.conn.SetDeadline(deadline); err != nil {
		return lease.Answer{}, err
	}
	if err := json.NewEncoder(s.conn).Encode(beat); err != nil {
		return lease.Answer{}, err
	}
	return readLine[lease.Answer](s)
}

// Close may be called on nil.
func (s *BeatStream) Close() {
	if s != nil {
		_ = s.conn.Close()
	}
}

// ServeBeats answers the beats on a connection until that fails or ctx ends, and closes it.
func ServeBeats(ctx context.Context, conn net.Conn, answer func(lease.Beat) lease.Answer) {
	stream := newBeatStream(conn)
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	replies := json.NewEncoder(conn)
	for {
		beat, err := readLine[lease.Beat](stream)
		if err != nil || replies.Encode(answer(beat)) != nil {
			return
		}
	}
}

func readLine[Message lease.Beat | lease.Answer](s *BeatStream) (message Message, err error) {
	if !s.lines.Scan() {
		if err := s.lines.Err(); err != nil {
			return message, err
		}
		return message, io.EOF
	}
	err = json.Unmarshal(s.lines.Bytes(), &message)
	return message, err
}
