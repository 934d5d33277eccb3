package agent

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// This file has what a standby does beyond an import: its source is another site, with which it can swap roles.

// demotionTimeout is longer than all the waits of a demotion together, since stopping halfway leaves no primary.
const demotionTimeout = 15 * time.Second

var errSourceIsNoPrimary = errors.New("it is not a primary. If both sites are standbys, promote one: " +
	"remove its spec.replicaOf, and set its spec.promotionToken to status.replicaOf.demotionToken of the other")

func (s *settings) isStandby() bool {
	source := s.SourceOrNext()
	return source != nil && source.Standby
}

// validateStandbySource returns an error unless a standby that holds own may sync from source now. The error is a
// setAsideError if the user has accepted the source, and own has to be set aside first.
func validateStandbySource(release engine.Engine, own history.Copy, source redis.Info, acceptedReplID string) error {
	if err := refuseUnsuitable(release, source); err != nil {
		return err
	}
	// Two standbys that point at each other must not sync, or the one that is behind could overwrite the other.
	if !source.IsPrimary {
		return errSourceIsNoPrimary
	}
	theirs := copyOfSource(source)
	switch lostBytes := own.BytesBeyond(theirs); {
	case lostBytes == 0:
		return nil
	case source.ReplID == acceptedReplID:
		return setAsideError{lostBytes: lostBytes}
	case own.IsRelatedTo(theirs):
		return diverged("it lacks up to %d bytes of writes that this site has", lostBytes)
	default:
		return errUnrelatedSite
	}
}

var errUnrelatedSite = diverged("its history does not show that it has this site's writes")

// judgeOtherSite returns an error unless the primary of a group that holds own may be demoted in favour of source.
func judgeOtherSite(release engine.Engine, own history.Copy, source redis.Info, acceptedReplID string) (history.OtherSite, error) {
	if err := refuseUnsuitable(release, source); err != nil {
		return "", err
	}
	if !source.IsPrimary {
		if !source.LinkUp || source.ReplID != own.Timelines.Head().ID {
			return "", errors.New("it is a replica, and is not in sync with this site")
		}
		return history.SiteFollows, nil
	}
	// A site that was promoted by force has a related history. Writes here end even if it lacks some, which are then kept.
	mayLead := own.Keys == 0 || own.IsRelatedTo(copyOfSource(source)) || source.ReplID == acceptedReplID
	if !mayLead {
		return "", errUnrelatedSite
	}
	return history.SiteLeads, nil
}

// checkOtherSite is checkSource for a group that is to become a standby. The caller closes conn in any case.
func (im *importer) checkOtherSite(ctx context.Context, source *agentapi.Source) (check sourceCheck, site history.OtherSite, err error) {
	if source == nil {
		return check, "", errors.New("the settings name no other site")
	}
	if check.conn, check.info, err = dialSource(ctx, source); err != nil {
		return check, "", err
	}
	check.own = im.status.read()
	if err := im.refuseOwnPod(ctx, check); err != nil {
		return check, "", err
	}
	site, err = judgeOtherSite(im.env.release(), check.own.Copy, check.info, source.AcceptedReplID)
	return check, site, err
}

// promoteStandby is cutOver for a standby. The operator has compared the token with the copy, so there is nothing to
// catch up with, and the other site need not answer.
func (im *importer) promoteStandby(ctx context.Context, source *agentapi.Source) error {
	conn, info, err := dialSource(ctx, source)
	conn.Close()
	if err == nil && info.IsPrimary {
		return errors.New("the other site is a primary again, so its token no longer holds")
	}
	return im.promote(ctx)
}

// demote answers the operator's request to make this primary follow the other site. It counts as a handover, so that
// the operator and the lease wait for its end.
func (r *handoverRunner) demote(ctx context.Context, current snapshot, _ agentapi.Request) error {
	mayDemote := current.IsPrimary && current.HandoverError == ""
	if !mayDemote || !r.role.changeLock.TryLock() {
		return errors.New("the server is in no state to be demoted")
	}
	defer r.role.changeLock.Unlock()
	ctx, cancel := context.WithTimeout(ctx, demotionTimeout)
	defer cancel()
	source := r.importer.settings.get().NextSource
	other, site, err := r.importer.checkOtherSite(ctx, source)
	if err != nil {
		other.conn.Close()
		return err
	}
	defer other.conn.Close()
	demotion := handover.Demotion{StandbyAddress: source.Address, Follow: r.importer.address()}
	if site == history.SiteFollows {
		demotion.Standby = other.conn
	}

	r.status.update(func(s *snapshot) { s.HandingOver = true })
	err = r.runDemotion(ctx, demotion)
	r.finish(err)
	if err == nil {
		r.env.log.Info("Demoted the server in favour of the other site", "site", source.Address)
	}
	return err
}

func (r *handoverRunner) runDemotion(ctx context.Context, demotion handover.Demotion) (err error) {
	if demotion.Primary, err = r.server.dial(ctx); err != nil {
		return err
	}
	defer demotion.Primary.Close()
	var resumeGate func()
	demotion.BeforePause = func(ctx context.Context) {
		r.suspender.lendPause(ctx)
		resumeGate = drain(ctx, r.gate)
	}
	err = demotion.Run(ctx)
	if mayHavePaused := resumeGate != nil; mayHavePaused {
		// A demoted server disconnects its clients first, so that they look up the primary again.
		err = errors.Join(err, r.clients.hold.release(ctx))
		r.suspender.reclaimPause(ctx, 0)
		defer resumeGate()
	}
	r.status.refresh(ctx) // The status must show the role before the demotion counts as over.
	return err
}
