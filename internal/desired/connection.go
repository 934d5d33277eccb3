package desired

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// ClientAccess returns how clients reach the instance now.
func ClientAccess(snapshot inventory.Snapshot) appusers.ClientAccess {
	w := snapshot.Main
	var sentinels *k8sutils.PodSet
	if discovery := discoveryWorkload(snapshot); discovery != nil {
		sentinels = &discovery.PodSet
	}
	connection := w.Connection(sentinels)
	connection.UsesTLS, connection.CA = clientsUseTLS(w), string(w.TLSAccess.CA)
	return appusers.ClientAccess{Connection: connection, IsOpen: !currentlyRequiresLogin(w) && !w.ACL.FromPVC()}
}

// discoveryWorkload returns the Sentinels that clients are told of, or nil.
func discoveryWorkload(snapshot inventory.Snapshot) *inventory.Workload {
	if snapshot.Main.IsSentinel() {
		return snapshot.Main
	}
	if all := snapshot.Sentinels(); len(all) > 0 {
		return all[0]
	}
	return nil
}

// clientsUseTLS reports whether the connection Secrets tell clients to use TLS. While TLS is being turned on or off, that
// changes as soon as every pod accepts the new kind of client.
func clientsUseTLS(w *inventory.Workload) bool {
	if w.TLSStage != v1beta2.TLSPreferred || w.Owner.SharedSpec().TLS != nil {
		return w.TLSStage.PeersUseTLS()
	}
	return w.Owner.Common().TLS.OverlapEnds == nil
}

// connectionSecret returns the instance's own connection Secret. A new password goes into it once the pods have it.
func connectionSecret(ctx context.Context, reader inventory.Reader, snapshot inventory.Snapshot, wanted map[string]agentapi.Settings, progress ProgressByWorkload) (*corev1.Secret, error) {
	main := snapshot.Main
	written, err := reader.Secret(ctx, main.ConnectionSecretName())
	passwordOf := func(w *inventory.Workload, key string) []byte {
		switch {
		case w.Current == nil:
			return defaultPassword(w, wanted[w.Name])
		case written != nil && !progress[w.Name].allHaveCurrent(w):
			return written.Data[key]
		default:
			return defaultPassword(w, *w.Current)
		}
	}
	data := ClientAccess(snapshot).SecretData(redisconf.DefaultUser, passwordOf(main, k8sutils.KeyPassword))
	if sentinels := discoveryWorkload(snapshot); sentinels != nil && sentinels.Embedded {
		if password := passwordOf(sentinels, k8sutils.KeySentinelPassword); len(password) > 0 {
			data[k8sutils.KeySentinelPassword] = password
		}
	}
	return main.OwnedSecret(main.ConnectionSecretName(), k8sutils.SecretTypeConnection, data), err
}

// defaultPassword returns nil if there is none, or if a source that the operator cannot read sets it.
func defaultPassword(w *inventory.Workload, settings agentapi.Settings) []byte {
	if settings.Users.Has(redisconf.DefaultUser) || w.PasswordVariable() != nil {
		return nil
	}
	return settings.Password
}
