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
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// sourceLimit bounds a call to the outside server, which may be far away.
	sourceLimit = 3 * time.Second
	sourcePoll  = time.Second
)

func (a *agent) importing(info redis.Info) bool {
	return !info.IsPrimary && info.Follows.Port == agentapi.ImportPort(a.Pod.Port)
}

// relayImport connects the server to the outside one, through a loopback port. So the outside server's password, CA
// and name stay out of the config, where they would also apply to the links within the group.
func (a *agent) relayImport(ctx context.Context) {
	for a.settings.Load().Source == nil {
		if !sleep(ctx, settingsPoll) {
			return
		}
	}
	address := redis.Address{Host: cmp.Or(a.Bind, redis.Nowhere.Host), Port: agentapi.ImportPort(a.Pod.Port)}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address.String())
	if err != nil {
		a.board.update(func(v *view) { v.SourceError = err.Error() })
		return
	}
	if files := a.Pod.TLS; files != nil { // The server speaks TLS to whatever it follows.
		listener = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
			return &pair, err
		}})
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go every(ctx, sourcePoll, func() { a.watchSource(ctx) })
	for {
		server, err := listener.Accept()
		if err != nil {
			return
		}
		go a.relay(ctx, server)
	}
}

func command(words ...string) []byte {
	encoded := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		encoded = fmt.Appendf(encoded, "$%d\r\n%s\r\n", len(word), word)
	}
	return encoded
}

// relay answers the server's greeting and login itself, and passes on all that follows.
func (a *agent) relay(ctx context.Context, server net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	s, requests := a.settings.Load(), bufio.NewReader(server)
	receive := func(expected []byte) bool {
		got := make([]byte, len(expected))
		_, err := io.ReadFull(requests, got)
		return err == nil && subtle.ConstantTimeCompare(got, expected) == 1
	}
	if start, _ := requests.Peek(2); string(start) == "*1" && receive(command("PING")) {
		_, _ = io.WriteString(server, "+PONG\r\n")
	}
	if s.Source == nil || !receive(command("AUTH", agentapi.ReplicationUser, s.Credentials.Replication)) {
		return
	}
	source, err := dialSource(ctx, s.Source)
	if err != nil {
		return // watchSource reports it.
	}
	defer source.Close()
	// Each attempt would cost the outside server a snapshot, and this one its data.
	if info, err := source.Info(ctx); err == nil && !a.program.engine.CanRead(info.Engine) {
		return
	}
	_, _ = io.WriteString(server, "+OK\r\n")
	stream := source.Stream()
	go func() { _, _ = io.Copy(stream, requests); cancel() }()
	go func() { _, _ = io.Copy(server, stream); cancel() }()
	for sleep(ctx, settingsPoll) && reflect.DeepEqual(a.settings.Load().Source, s.Source) { //nolint:revive // Only waits.
	}
}

func dialSource(ctx context.Context, source *agentapi.Source) (conn *redis.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, sourceLimit)
	defer cancel()
	dialer := redis.Dialer{User: source.User, Password: string(source.Password)}
	if t := source.TLS; t != nil {
		if dialer.TLS, err = redis.NamedTLS(t.ServerName, t.Cert, t.Key, t.CA); err != nil {
			return nil, err
		}
	}
	if conn, err = dialer.Dial(ctx, source.Address); err != nil {
		return nil, err
	}
	if err := conn.Ping(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (a *agent) sourceInfo(ctx context.Context) (redis.Info, error) {
	source := a.settings.Load().Source
	if source == nil {
		return redis.Info{}, errors.New("the settings name no outside server")
	}
	conn, err := dialSource(ctx, source)
	if err != nil {
		return redis.Info{}, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, sourceLimit)
	defer cancel()
	return conn.Info(ctx)
}

func (a *agent) watchSource(ctx context.Context) {
	var problem string
	var lag *int64
	if a.importing(a.board.read().info) {
		source, err := a.sourceInfo(ctx)
		switch own := a.refresh(ctx).info; {
		case err != nil:
			problem = redis.Cause(err)
		case !a.program.engine.CanRead(source.Engine):
			problem = fmt.Sprintf("%s cannot read the data of %s", a.program.engine, source.Engine)
		case own.ReplID == source.ReplID:
			lag = new(max(0, source.Offset-own.Offset))
		}
	}
	a.board.update(func(v *view) { v.SourceError, v.SourceLag = problem, lag })
}

// cutOver promotes the server once it has all that the outside one had when this began, or that one is gone.
func (a *agent) cutOver(ctx context.Context, v view, _ agentapi.Request) error {
	if !a.importing(v.info) {
		return errors.New("the server is not importing")
	}
	ctx, cancel := context.WithTimeout(ctx, sourceLimit+answerLimit)
	defer cancel()
	source, err := a.sourceInfo(ctx)
	if err != nil && !redis.IsReply(err) && a.refresh(ctx).info.LinkUp { // One lost call does not show that it is gone.
		return fmt.Errorf("the outside server is linked but does not answer: %s", redis.Cause(err))
	}
	if err != nil || !a.program.engine.CanRead(source.Engine) {
		a.log.Info("Ending the import without word from the outside server", "reason", err)
		return a.withServer(context.WithoutCancel(ctx), promote)
	}
	for own := v.info; own.ReplID != source.ReplID || own.Offset < source.Offset; own = a.refresh(ctx).info {
		if !own.LinkUp || !sleep(ctx, busyPoll) {
			return errors.New("it has not caught up with the outside server")
		}
	}
	return a.withServer(context.WithoutCancel(ctx), promote)
}

func promote(ctx context.Context, conn *redis.Conn) error { return conn.Promote(ctx) }
