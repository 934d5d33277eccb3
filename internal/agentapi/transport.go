package agentapi

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/redis-operator/redis-operator/internal/relay"
)

// Calls to an agent run over TLS, with a key that both ends derive from the token. So each proves that it has the token,
// which is never sent. The kubelet's probes come to the same port with no TLS.

var errOtherCredential = errors.New("the agent has another credential")

// Keep-alive probes end a watch on a lost node within seconds, and cost the process nothing.
var dialer = net.Dialer{Timeout: 2 * time.Second, KeepAliveConfig: net.KeepAliveConfig{
	Enable: true, Idle: 3 * time.Second, Interval: time.Second, Count: 3,
}}

// tokenName is the server name by which a caller says which token it has. It does not help to guess one.
func tokenName(token string) string { return Hash([]byte("name " + token)) }

// TLSConfigOf returns the settings of either end of a connection.
func TLSConfigOf(token string) (*tls.Config, error) {
	seed := sha256.Sum256([]byte("key " + token))
	key := ed25519.NewKeyFromSeed(seed[:])
	public := key.Public().(ed25519.PublicKey)
	// With a fixed serial number all agents of an instance present the same bytes, of which a caller keeps one copy.
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   tokenName(token),
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		// Most calls have a connection of their own, so the cheapest handshake is used.
		CurvePreferences:       []tls.CurveID{tls.X25519},
		SessionTicketsDisabled: true,
		// The key is all that counts. The handshake proves that the peer has it.
		InsecureSkipVerify: true,
		ClientAuth:         tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errOtherCredential
			}
			return nil
		},
	}, err
}

// tlsConfigs holds a weak.Pointer[tls.Config] by token. So a certificate is made once for as long as a connection uses it.
var tlsConfigs sync.Map

// sharedTLSConfigOf is TLSConfigOf for a caller that does not change the result.
func sharedTLSConfigOf(token string) (*tls.Config, error) {
	if known, isKnown := tlsConfigs.Load(token); isKnown {
		if config := known.(weak.Pointer[tls.Config]).Value(); config != nil {
			return config, nil
		}
	}
	config, err := TLSConfigOf(token)
	if err != nil {
		return nil, err
	}
	pointer := weak.Make(config)
	tlsConfigs.Store(token, pointer)
	runtime.AddCleanup(config, func(token string) { tlsConfigs.CompareAndDelete(token, pointer) }, token)
	return config, nil
}

// send makes a request on a new connection, which it returns for the response. ctx bounds only the sending.
func (c Client) send(ctx context.Context, request *http.Request) (net.Conn, error) {
	conn, err := c.dialTLS(ctx)
	if _, speaksNoTLS := errors.AsType[tls.RecordHeaderError](err); speaksNoTLS && c.AllowsPlaintext {
		request.Header.Set("Authorization", "Bearer "+c.Token)
		conn, err = dialer.DialContext(ctx, "tcp", c.address())
	}
	if err != nil {
		return nil, err
	}
	defer interruptWhenDone(ctx, conn)()
	var content bytes.Buffer // One write, and so one packet.
	if err = request.Write(&content); err == nil {
		_, err = content.WriteTo(conn)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c Client) dialTLS(ctx context.Context) (net.Conn, error) {
	config, err := sharedTLSConfigOf(c.Token)
	if err != nil {
		return nil, err
	}
	socket, err := dialer.DialContext(ctx, "tcp", c.address())
	if err != nil {
		return nil, err
	}
	conn := tls.Client(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "remote error" {
			return nil, errOtherCredential
		}
		return nil, err
	}
	return conn, nil
}

// interruptWhenDone makes the connection's calls fail once ctx ends, until stop is called.
func interruptWhenDone(ctx context.Context, conn net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
}

// Serve answers calls on a TCP listener until the server is closed. tokens returns all those that are valid now.
func Serve(server *http.Server, listener net.Listener, tokens func() []string) error {
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, callerKey{}, conn)
	}
	return server.Serve(callListener{Listener: listener, tokens: tokens})
}

// CallerToken returns the token that the caller of a request has proved to have, or "". A bearer token counts only if
// allowsPlaintext is set.
func CallerToken(request *http.Request, allowsPlaintext bool) string {
	proved := request.Context().Value(callerKey{}).(*caller).token
	if bearer, isBearer := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); isBearer && allowsPlaintext {
		return bearer
	}
	return proved
}

type callerKey struct{}

type callListener struct {
	net.Listener
	tokens func() []string
}

func (l callListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	accepted := &caller{Conn: socket, tokens: l.tokens}
	accepted.stream = sync.OnceValues(accepted.open)
	return accepted, nil
}

// caller is a connection that does its TLS handshake, if it has one, when it is first used. So a caller that says
// nothing holds up no other.
type caller struct {
	net.Conn
	tokens func() []string
	stream func() (net.Conn, error)
	// token is set by a handshake that has succeeded.
	token string
}

func (c *caller) open() (net.Conn, error) {
	if isTLS, err := relay.StartsWithTLS(c.Conn); !isTLS {
		return c.Conn, err
	}
	var named string
	conn := tls.Server(c.Conn, &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		tokens := c.tokens()
		i := slices.IndexFunc(tokens, func(token string) bool { return tokenName(token) == hello.ServerName })
		if i < 0 {
			return nil, errOtherCredential
		}
		named = tokens[i]
		return sharedTLSConfigOf(named)
	}})
	if err := conn.HandshakeContext(context.Background()); err != nil {
		return nil, fmt.Errorf("the handshake failed: %w", err)
	}
	c.token = named
	return conn, nil
}

func (c *caller) Read(buffer []byte) (int, error) {
	stream, err := c.stream()
	if err != nil {
		return 0, err
	}
	return stream.Read(buffer)
}

func (c *caller) Write(content []byte) (int, error) {
	stream, err := c.stream()
	if err != nil {
		return 0, err
	}
	return stream.Write(content)
}
