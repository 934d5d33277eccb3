package agent

import (
	"bufio"
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/relay"
)

// sourcePollInterval is how often the outside server is asked for its offset.
const sourcePollInterval = time.Second

// importer lets the server replicate from one outside the instance, through a relay on a loopback port. That keeps the
// outside server's password, CA and name out of the config, where they would also apply to the links within the group.
type importer struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	server   *localServer
	peers    *peers
	aside    *asideManager
}

// run waits until the settings name an outside server, and then relays the server's connections until ctx ends.
func (im *importer) run(ctx context.Context) {
	for im.settings.get().SourceOrNext() == nil {
		if !awaitTick(ctx, settingsPollInterval) {
			return
		}
	}
	listener, err := im.listen(ctx)
	if err != nil {
		im.status.update(func(s *snapshot) { s.SourceError = err.Error() })
		return
	}
	go every(ctx, sourcePollInterval, func() { im.publishProgress(ctx) })
	relay.Serve(ctx, listener, im.relay)
}

func (im *importer) listen(ctx context.Context) (net.Listener, error) {
	return (&net.ListenConfig{}).Listen(ctx, "tcp", im.address().String())
}

// address is what the server follows in order to import.
func (im *importer) address() redis.Address {
	return redis.Address{Host: cmp.Or(im.env.Bind, redis.Nowhere.Host), Port: agentapi.ImportPort(im.env.Pod.Port)}
}

// relay serves one replication connection of the local server. It answers the PING and the AUTH itself, and passes on
// all that follows, until either side closes or the settings name another source. Every sync passes through here, so
// this is where a source that would overwrite the copy is refused.
func (im *importer) relay(ctx context.Context, replica net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A server that uses TLS among its peers speaks it to whatever it follows.
	isTLS, _ := relay.StartsWithTLS(replica) // After a failure, the next read fails too.
	s := im.settings.get()
	if isTLS && s.tls != nil {
		replica = tls.Server(replica, &tls.Config{MinVersion: tls.VersionTLS12, Certificates: s.tls.Certificates})
	}
	requests := bufio.NewReader(replica)

	// The PING is optional. It is the only command of one word, which "*1" announces.
	start, _ := requests.Peek(2)
	if string(start) == "*1" && readCommand(requests, "PING") {
		_, _ = io.WriteString(replica, "+PONG\r\n")
	}
	named := s.SourceOrNext()
	if named == nil || !readCommand(requests, "AUTH", agentapi.ReplicationUser, s.Credentials.Replication) {
		return
	}
	source, err := im.checkSource(ctx, named)
	if err != nil {
		source.conn.Close()
		return // publishProgress reports it.
	}
	defer source.conn.Close()
	_, _ = io.WriteString(replica, "+OK\r\n")

	stream := source.conn.Stream()
	defer func() { _ = stream.Close() }() // Before source.conn, whose Close would wait for the read below to return.
	if hidePort(requests, stream) != nil {
		return
	}
	forward := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		cancel()
	}
	go forward(stream, requests)
	go forward(replica, stream)
	for awaitTick(ctx, settingsPollInterval) {
		if !reflect.DeepEqual(im.settings.get().SourceOrNext(), named) {
			return
		}
	}
}

// readCommand reports whether the next bytes are exactly this command. It compares in constant time, for passwords.
func readCommand(requests io.Reader, words ...string) bool {
	expected := encodeCommand(words)
	got := make([]byte, len(expected))
	_, err := io.ReadFull(requests, got)
	return err == nil && subtle.ConstantTimeCompare(got, expected) == 1
}

func encodeCommand(words []string) []byte {
	encoded := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		encoded = fmt.Appendf(encoded, "$%d\r\n%s\r\n", len(word), word)
	}
	return encoded
}

// hidePort passes on the replica's first request after its login, with redis.ImporterPort for the port that it announces.
// Otherwise the source's Sentinels or operator would take this server for one of their replicas, and reconfigure it. The
// connection that only carries a snapshot announces the port too, among other options.
func hidePort(requests *bufio.Reader, source io.Writer) error {
	var count int
	if _, err := fmt.Fscanf(requests, "*%d\r\n", &count); err != nil {
		return err
	}
	var words []string
	for range count {
		var length int
		var word string
		if _, err := fmt.Fscanf(requests, "$%d\r\n%s\r\n", &length, &word); err != nil {
			return err
		}
		words = append(words, word)
	}
	if i := slices.Index(words, "listening-port"); i >= 0 && i+1 < len(words) {
		words[i+1] = strconv.Itoa(redis.ImporterPort)
	}
	_, err := source.Write(encodeCommand(words))
	return err
}

// publishProgress reports how far the server is behind the outside one, or why it does not follow it. Before a demotion,
// it reports whether the other site can take over.
func (im *importer) publishProgress(ctx context.Context) {
	var source sourceCheck
	var site history.OtherSite
	var err error
	current, settings := im.status.read(), im.settings.get()
	isImporting := current.State == agentapi.Up && im.env.isImporting(current.info)
	if isImporting {
		source, err = im.checkSource(ctx, settings.SourceOrNext())
	} else if settings.NextSource != nil {
		source, site, err = im.checkOtherSite(ctx, settings.NextSource)
	}
	source.conn.Close()
	if accepted, isDue := errors.AsType[setAsideError](err); isDue && source.own.State == agentapi.Up {
		err = cmp.Or(im.aside.restartWithoutData(ctx, source.own, accepted.lostBytes), err)
	}

	refusal, isRefused := errors.AsType[sourceRefusedError](err)
	im.status.update(func(s *snapshot) {
		s.SourceError, s.SourceReplID, s.SourceLag = "", "", nil
		s.SourceRefusal, s.OtherSite = refusal.kind, site
		if err != nil {
			s.SourceError = redis.Cause(err)
		} else if own := source.own.info; isImporting && own.ReplID == source.info.ReplID {
			s.SourceLag = new(max(0, source.info.Offset-own.Offset))
		}
		if isRefused {
			s.SourceReplID = source.info.ReplID
		}
	})
}

// cutOver answers the operator's request to end the import. It promotes the server once that has all that the outside
// one had when the request came, or can get no more from it.
func (im *importer) cutOver(ctx context.Context, current snapshot, _ agentapi.Request) error {
	if !im.env.isImporting(current.info) {
		return errors.New("the server is not importing")
	}
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout+serverTimeout)
	defer cancel()
	named := im.settings.get().SourceOrNext()
	if named != nil && named.Standby {
		return im.promoteStandby(ctx, named)
	}
	source, err := im.checkSource(ctx, named)
	source.conn.Close()
	switch {
	case err == nil:
		if !im.catchUp(ctx, source.own.info, source.info) {
			return errors.New("it has not caught up with the outside server")
		}
	case isSourceLost(err, source.own):
		im.env.log.Info("Ending the import with the copy as it is", "reason", err)
	default:
		return fmt.Errorf("the outside server may hold further writes: %s", redis.Cause(err))
	}
	return im.promote(ctx)
}

func (im *importer) promote(ctx context.Context) error {
	return im.server.do(context.WithoutCancel(ctx), func(ctx context.Context, conn *redis.Conn) error { return conn.Promote(ctx) })
}

// catchUp reports whether the server reached the source's offset before it lost its link or ctx ended.
func (im *importer) catchUp(ctx context.Context, own, source redis.Info) bool {
	for own.ReplID != source.ReplID || own.Offset < source.Offset {
		if !own.LinkUp || !sleep(ctx, fastPollInterval) {
			return false
		}
		own = im.status.refresh(ctx).info
	}
	return true
}

// isSourceLost reports whether a failed check of the outside server shows that no more data will come from it. One that
// is busy, loading or slow is not lost.
func isSourceLost(failure error, own snapshot) bool {
	if own.State != agentapi.Up || own.info.LinkUp {
		return false
	}
	_, refused := errors.AsType[sourceRefusedError](failure)
	neverBegan := own.Copy.Keys == 0 && redis.IsRefusedLogin(failure)
	return refused || neverBegan || isDialFailure(failure)
}
