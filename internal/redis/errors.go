package redis

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"

	goredis "github.com/redis/go-redis/v9"
)

// ErrTurnedAway means that the server closed a new connection before the login, as it does at its client limit.
var ErrTurnedAway = errors.New("it closes new connections, as it does when maxclients is reached")

// IsTurnedAway reports whether err is how a new connection fails at the client limit. The server sends its complaint
// in plain text and closes at once, so the complaint itself seldom arrives.
func IsTurnedAway(err error) bool {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	closed := slices.ContainsFunc([]error{io.EOF, syscall.EPIPE, syscall.ECONNRESET, ErrTurnedAway}, func(sign error) bool {
		return errors.Is(err, sign)
	})
	return notTLS || closed || goredis.HasErrorPrefix(err, "max number of clients")
}

// IsReply reports whether err is the server's own answer, such as BUSY or LOADING, and so a sign of life.
func IsReply(err error) bool {
	var reply goredis.Error
	return errors.As(err, &reply)
}

// IsBusy reports whether the server is alive but will not serve this call now: it is loading, running a long script
// or at its client limit.
func IsBusy(err error) bool {
	return IsReply(err) && !goredis.IsAuthError(err)
}

// IsScriptRunning reports whether the server has answered BUSY.
func IsScriptRunning(err error) bool { return goredis.HasErrorPrefix(err, "BUSY ") }

// IsUnavailableCommand reports whether the server lacks the command, or the user the right to it.
func IsUnavailableCommand(err error) bool {
	return goredis.IsPermissionError(err) || goredis.HasErrorPrefix(err, "unknown command")
}

// IsTimeout reports whether the server said nothing in time.
func IsTimeout(err error) bool {
	var failure net.Error
	return errors.As(err, &failure) && failure.Timeout()
}

// IsRefusedLogin reports whether the server does not know the user or the password.
func IsRefusedLogin(err error) bool { return goredis.IsAuthError(err) }

// Cause returns the text of err without what differs between attempts, such as the local port, so that the same failure
// always makes the same status message.
func Cause(err error) string {
	if IsTimeout(err) {
		return "no answer in time"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err.Error()
	}
	return err.Error()
}
