package controllers

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/adoption"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/health"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/tlsstage"
)

// apply writes the instance's Kubernetes objects. Its parts do not depend on each other, so one that fails stops no other.
func apply(ctx context.Context, s scope, snapshot inventory.Snapshot, wanted desired.State, progress desired.ProgressByWorkload) (status.Report, error) {
	finalizerErr := syncFinalizer(ctx, s)
	report, secretsErr := s.provisioner.RestoreAgentSecrets(ctx, snapshot)
	issued, certificateErr := s.provisioner.IssueCertificate(ctx, snapshot, progress, time.Now())
	logins, resolved, specErr := resolveLogins(ctx, s, snapshot, wanted, progress)
	var applied status.Report
	hasLogins := specErr == nil && snapshot.MonitoredProblem == nil
	if specErr == nil && wanted != nil {
		applied, specErr = applySpec(ctx, s, snapshot, wanted, progress, logins)
	}
	if hasLogins {
		revoked, err := applyLogins(ctx, s, snapshot, logins)
		applied.Merge(revoked)
		specErr = errors.Join(specErr, err)
	}
	report.Merge(issued, resolved, applied)
	credentials, credentialsErr := s.adopter.EnsureCredentials(ctx, snapshot)
	report.Merge(credentials, s.provisioner.DeleteSpentImageChecks(ctx, snapshot))
	return report, errors.Join(finalizerErr, secretsErr, certificateErr, specErr, credentialsErr, s.adopter.Record(ctx, s.resource, snapshot))
}

func applySpec(ctx context.Context, s scope, snapshot inventory.Snapshot, wanted desired.State, progress desired.ProgressByWorkload, logins []agentapi.ManagedUser) (status.Report, error) {
	objects, report, err := wanted.Objects(ctx, s.reader, snapshot, progress, logins)
	if err != nil {
		return report, err
	}
	synced, err := s.provisioner.Sync(ctx, snapshot, objects, adoption.Limits(snapshot))

	common := s.resource.Draft().Common()
	fingerprint, monitored := s.provisioner.SyncPodMonitor(ctx, snapshot.Main, common.PodMonitor)
	common.PodMonitor = fingerprint
	report.Merge(synced, monitored)
	for _, w := range snapshot.Workloads {
		if !adoption.AwaitsChange(w) {
			report.NotReady(wanted.PendingRollout(w))
		}
	}
	access, accessErr := followAccess(ctx, s, snapshot, progress)
	report.Merge(access)
	return report, errors.Join(err, accessErr)
}

// applyLogins changes only the logins in the agents' Secrets that applySpec has not got to. A spec that cannot be applied
// must not keep a deleted RedisUser's login working.
func applyLogins(ctx context.Context, s scope, snapshot inventory.Snapshot, logins []agentapi.ManagedUser) (report status.Report, err error) {
	for _, w := range snapshot.Workloads {
		secrets := desired.LoginSecrets(w, logins, time.Now())
		if len(secrets) == 0 {
			continue
		}
		live, err := s.reader.Secret(ctx, secrets[0].Name)
		if err != nil {
			return report, err
		}
		if isWritten := live == nil || agentapi.Hash(live.Data[agentapi.SettingsKey]) != w.CurrentHash; isWritten {
			continue
		}
		for _, secret := range secrets {
			applied, err := s.provisioner.ApplySecret(ctx, s.resource.Draft(), secret)
			if report.Merge(applied); err != nil {
				return report, err
			}
		}
	}
	return report, nil
}

// followAccess fills in what the status says of how clients get in, and takes TLS a stage further if that is due.
func followAccess(ctx context.Context, s scope, snapshot inventory.Snapshot, progress desired.ProgressByWorkload) (status.Report, error) {
	common := s.resource.Draft().Common()
	connection, err := s.reader.Secret(ctx, snapshot.Main.ConnectionSecretName())
	if err != nil {
		return status.Report{}, err
	}
	common.Binding = nil
	if connection != nil && inventory.BelongsTo(connection, snapshot.Instance) {
		common.Binding = &v1beta2.Binding{Name: connection.Name}
	}
	common.Rotation = health.Rotation(snapshot)
	addresses, report := health.ExternalAccess(snapshot, progress)
	stage, advanced := tlsstage.Advance(snapshot, progress, time.Now())
	common.ExternalAddresses, common.TLS = addresses, stage
	report.Merge(advanced)
	return report, nil
}
