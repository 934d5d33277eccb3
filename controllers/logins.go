package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/controllers/users"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// userBatchInterval is how often an instance takes in changes of its users. Each rewrites the settings of all its pods.
const userBatchInterval = time.Second

// userBatch is the users that an instance works with.
type userBatch struct {
	users   []appusers.User
	takenAt time.Time
}

// resolveLogins returns the logins of the instance's RedisUsers, and tells the reconcilers of those what became of them.
func resolveLogins(ctx context.Context, s scope, snapshot inventory.Snapshot, wanted desired.State, progress desired.ProgressByWorkload) ([]agentapi.ManagedUser, status.Report, error) {
	latest, err := users.OfInstance(ctx, s.reader.Cached, s.users, s.key.kind, s.key.ObjectKey)
	if err != nil {
		return nil, status.Report{}, err
	}
	batch, now := &s.cache.users, time.Now()
	var report status.Report
	if !slices.Equal(latest, batch.users) {
		if wait := userBatchInterval - now.Sub(batch.takenAt); wait > 0 {
			report.RequeueIn(wait)
		} else {
			*batch = userBatch{users: latest, takenAt: now}
		}
	}
	logins, verdicts, resolved := wanted.Logins(snapshot, batch.users, progress, now)
	report.Merge(resolved)
	if len(batch.users) > 0 {
		s.users.Answer(s.key.Namespace, batch.users, desired.ClientAccess(snapshot), verdicts)
	}
	return logins, report, nil
}
