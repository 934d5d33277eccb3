package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// sourceTimeout bounds a call to the outside server, which may be far away.
	sourceTimeout = 3 * time.Second
	// ownRefreshTimeout bounds the wait for a fresh snapshot of this server, after which the last one is used. In parts of
	// its handshake, a replica answers nobody until the relay has answered it.
	ownRefreshTimeout = 250 * time.Millisecond
)

// sourceRefusedError says why the outside server is not followed until a person has stepped in.
type sourceRefusedError struct {
	kind   agentapi.SourceRefusal
	reason string
}

func (e sourceRefusedError) Error() string { return e.reason }

func unsuitable(format string, args ...any) error {
	return sourceRefusedError{kind: agentapi.SourceUnsuitable, reason: fmt.Sprintf(format, args...)}
}

func diverged(format string, args ...any) error {
	return sourceRefusedError{kind: agentapi.SourceDiverged, reason: fmt.Sprintf(format, args...)}
}

// sourceCheck is an open connection to the outside server, with its INFO and this server's snapshot from just after.
type sourceCheck struct {
	conn *redis.Conn
	info redis.Info
	own  snapshot
}

// checkSource returns an error unless the server may sync from the outside one now. The caller closes conn in any case.
// A sync over that connection reaches the very process that was checked.
func (im *importer) checkSource(ctx context.Context, source *agentapi.Source) (check sourceCheck, err error) {
	if source == nil {
		return check, errors.New("the settings name no outside server")
	}
	check.conn, check.info, err = dialSource(ctx, source)
	refreshCtx, cancel := context.WithTimeout(ctx, ownRefreshTimeout)
	defer cancel()
	check.own = im.status.refresh(refreshCtx) // Callers need it after a failure too.
	if err != nil {
		return check, err
	}

	alreadyFollows := check.own.info.LinkUp && check.own.info.ReplID == check.info.ReplID
	if alreadyFollows && !check.info.Loading {
		return check, nil
	}
	if err := im.refuseOwnPod(ctx, check); err != nil {
		return check, err
	}
	validate := validateSource
	if source.Standby {
		validate = validateStandbySource
	}
	return check, validate(im.env.release(), check.own.Copy, check.info, source.AcceptedReplID)
}

func (im *importer) refuseOwnPod(ctx context.Context, check sourceCheck) error {
	if check.info.RunID == check.own.RunID || im.peers.hasMember(ctx, check.info.RunID) {
		return unsuitable("it is one of this instance's own pods")
	}
	return nil
}

// dialSource connects to the outside server and runs INFO. The caller closes conn even after an error.
func dialSource(ctx context.Context, source *agentapi.Source) (conn *redis.Conn, info redis.Info, err error) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	dialer := redis.Dialer{User: source.User, Password: string(source.Password)}
	if t := source.TLS; t != nil {
		if dialer.TLS, err = redis.NamedTLS(t.ServerName, t.Cert, t.Key, t.CA); err != nil {
			return nil, info, err
		}
	}
	if conn, err = dialer.Dial(ctx, source.Address); err != nil {
		return nil, info, err
	}
	info, err = conn.Info(ctx)
	return conn, info, err
}

// validateSource returns an error unless a server that holds own may sync from source. acceptedReplID names a history that
// the user has allowed to overwrite own.
func validateSource(release engine.Engine, own history.Copy, source redis.Info, acceptedReplID string) error {
	if err := refuseUnsuitable(release, source); err != nil {
		return err
	}
	theirs := copyOfSource(source)
	switch {
	case own.BytesBeyond(theirs) == 0:
		return nil
	case !source.IsPrimary && !source.LinkUp: // It serves no sync, and may yet get the right data from its own primary.
		return errors.New("it is a replica with no link to its primary")
	case source.ReplID == acceptedReplID:
		return nil
	case own.IsRelatedTo(theirs):
		return diverged("it has lost up to %d bytes of writes that were imported from it", own.BytesBeyond(theirs))
	case source.Keys == 0:
		return diverged("it is empty, and no longer has the history that was imported")
	default:
		return diverged("it does not have the history that was imported, as after a restart from an AOF or with other data")
	}
}

// refuseUnsuitable returns an error if no server of this release could sync from source now, whatever it holds.
func refuseUnsuitable(release engine.Engine, source redis.Info) error {
	switch {
	case source.Mode == "cluster":
		return unsuitable("it is a node of a Redis Cluster, and holds only a part of the keys")
	case source.Mode == "sentinel":
		return unsuitable("it is a Sentinel, and holds no keys")
	case !release.CanRead(source.Engine): // Each attempt would cost the outside server a snapshot, and this one its data.
		return unsuitable("%s cannot read the data of %s", release, source.Engine)
	case source.Loading:
		return errors.New("it is loading its data")
	default:
		return nil
	}
}

// copyOfSource returns the history that a server with no agent can tell: its replication ID, and the one that it had
// before a promotion or in the snapshot that it started from.
func copyOfSource(source redis.Info) history.Copy {
	theirs := history.Copy{Offset: source.Offset, Keys: source.Keys, InMemorySinceSync: true, Authoritative: true}
	if source.Continues() {
		theirs = theirs.Extend(history.Timeline{ID: source.PreviousReplID})
	}
	return theirs.Extend(history.Timeline{ID: source.ReplID, Start: source.PreviousEnd, ParentEnd: source.PreviousEnd})
}

// isDialFailure reports whether nothing accepted the connection. Any other failure shows that a server is there.
func isDialFailure(err error) bool {
	failure, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failure.Op == "dial"
}
