package desired

// The internal credentials are replaced whenever a password or a user is revoked, since its client could have read them.
// This takes three stages, each of which begins only when every pod runs with the one before: all accept the new
// credentials, all use them, and none accepts the old ones.

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/status"
)

// noteRevocations carries a workload's rotation state over into the wanted settings, and records when those end a login.
func noteRevocations(w *inventory.Workload, wanted *agentapi.Settings, progress Progress, now time.Time) {
	if w.Current != nil {
		wanted.Rotation = w.Current.Rotation
		wanted.Rotation.PodLogins = cmp.Or(agreedLogins(w, progress), w.Current.Rotation.PodLogins)
		if revokesLogin(w, *wanted) {
			wanted.Rotation.RevokedAt = now.UTC()
		}
	}
	// Only the pods know these passwords. They report a keyed digest of them, by which a change shows.
	if w.ACL.FromPVC() || w.PasswordVariable() != nil {
		wanted.Rotation.DigestKey = cmp.Or(wanted.Rotation.DigestKey, rand.Text())
	}
}

// rotateCredentials takes the main workload's wanted settings at most one stage further.
func rotateCredentials(snapshot inventory.Snapshot, wanted *agentapi.Settings, progress ProgressByWorkload) {
	if current := snapshot.Main.Current; current != nil {
		sharing := slices.Concat(snapshot.Workloads, snapshot.Monitors)
		isBehind := func(w *inventory.Workload) bool { return !runsWithCredentialsOf(*current, w, progress[w.Name]) }
		if !slices.ContainsFunc(sharing, isBehind) {
			advanceRotation(wanted, lastRevocation(sharing))
		}
	}
	if servers := snapshot.Monitored; servers != nil {
		wanted.Credentials.Sentinel = servers.Current.Credentials.Sentinel
		wanted.Rotation.Accepted.Sentinel = servers.Current.Rotation.Accepted.Sentinel
	}
}

// rotationHoldUp names a RedisSentinel that keeps a rotation from ending, or returns "". Nothing else would show on the
// replication that its old credentials are still valid.
func rotationHoldUp(snapshot inventory.Snapshot) string {
	current := snapshot.Main.Current
	if current == nil || current.Rotation.Stage == agentapi.Settled {
		return ""
	}
	for _, w := range snapshot.Monitors {
		if isPausedOrStalled(w) {
			return "The old internal credentials stay valid until RedisSentinel " + w.Owner.GetName() + ", which is paused or stalled, has the new ones."
		}
	}
	return ""
}

// isPausedOrStalled reports whether the workload's resource takes in no new settings until a person acts.
func isPausedOrStalled(w *inventory.Workload) bool {
	return w.Owner.Paused() || status.ConditionsOf(w.Owner).IsTrue(v1beta2.ConditionStalled)
}

// shareCredentials gives another workload of the instance the main one's credentials and stage.
func shareCredentials(main agentapi.Settings, wanted *agentapi.Settings) {
	wanted.Credentials, wanted.Bus = main.Credentials, main.Bus
	wanted.Rotation.Stage = main.Rotation.Stage
	wanted.Rotation.Accepted = main.Rotation.Accepted
}

// advanceRotation moves to the next stage, or starts a rotation if a login has been revoked since the last began.
func advanceRotation(settings *agentapi.Settings, revokedAt time.Time) {
	rotation := &settings.Rotation
	switch {
	case rotation.Stage == agentapi.Introducing:
		next, retired := rotation.Accepted, settings.Credentials
		next.Exporter, retired.Exporter = retired.Exporter, ""
		settings.Credentials = next
		rotation.Stage, rotation.Accepted = agentapi.Retiring, retired
	case rotation.Stage == agentapi.Retiring:
		rotation.Stage, rotation.Accepted = agentapi.Settled, agentapi.Credentials{}
	case revokedAt.After(rotation.StartedFor):
		rotation.Stage, rotation.Accepted = agentapi.Introducing, newCredentials()
		rotation.StartedFor = revokedAt
	}
}

func lastRevocation(workloads []*inventory.Workload) (last time.Time) {
	for _, w := range workloads {
		if w.Current != nil && w.Current.Rotation.RevokedAt.After(last) {
			last = w.Current.Rotation.RevokedAt
		}
	}
	return last
}

// runsWithCredentialsOf reports whether a workload's Secret is at the same stage as the main settings, and every pod that
// has mounted it says that it runs with it.
func runsWithCredentialsOf(main agentapi.Settings, w *inventory.Workload, progress Progress) bool {
	if w.Current == nil {
		return false
	}
	// Sentinel's password is the one that all workloads share.
	sameInUse := w.Current.Credentials.Sentinel == main.Credentials.Sentinel
	sameAccepted := w.Current.Rotation.Accepted.Sentinel == main.Rotation.Accepted.Sentinel
	if !sameInUse || !sameAccepted {
		return false
	}
	return !w.HasPod(func(pod inventory.Pod) bool {
		if !pod.Exists() || pod.Object.Spec.NodeName == "" {
			return false
		}
		agent := progress.Agents[pod.Name]
		isCurrent := agent.Settings == w.CurrentHash && agent.SettingsError == ""
		return !isCurrent || agent.Protocol < agentapi.RotationProtocol
	})
}

// agreedLogins returns the digest of passwords that every pod reports, or "" while they differ or one is silent.
func agreedLogins(w *inventory.Workload, progress Progress) string {
	digests := sets.New[string]()
	for _, pod := range w.Pods {
		digests.Insert(progress.Agents[pod.Name].Logins)
	}
	if digests.Len() != 1 {
		return ""
	}
	return digests.UnsortedList()[0]
}

// revokesLogin reports whether the wanted settings revoke a login with which the internal credentials could be read.
func revokesLogin(w *inventory.Workload, wanted agentapi.Settings) bool {
	if before := w.Current.Rotation.PodLogins; before != "" && before != wanted.Rotation.PodLogins {
		return true
	}
	if wanted.CallsRequireTLS && !w.Current.CallsRequireTLS { // The tokens have been sent in clear until now.
		return true
	}
	remaining := logins(wanted, w.PasswordVariable() != nil)
	if remaining.Has(login{redisconf.DefaultUser, redisconf.NoPassword}) {
		return false // New credentials would be as easy to read.
	}
	exporterCouldRead := w.Current.Credentials.LegacyExporter != ""
	return exporterCouldRead || !remaining.IsSuperset(logins(*w.Current, hadPasswordVariable(w)))
}

// login is a user's name with the hash of one of its passwords.
type login struct{ user, password string }

// logins returns the ways in which clients can log in, as far as the settings show them. The users that the operator
// declares can read no credentials, and are left out.
func logins(settings agentapi.Settings, passwordFromEnv bool) sets.Set[login] {
	users := settings.Users.Declared()
	if !settings.Users.Has(redisconf.DefaultUser) && !passwordFromEnv {
		users = append(users, agentapi.NewUser(redisconf.DefaultUser, "", settings.Passwords()...))
	}
	all := sets.New[login]()
	for _, user := range users {
		for _, password := range user.Passwords() {
			all.Insert(login{user.Name, password})
		}
	}
	for _, user := range settings.ManagedUsers {
		if user.Rules == "" { // It is a Sentinel's, and can read nothing.
			continue
		}
		for _, password := range user.Passwords() {
			all.Insert(login{user.Name, password})
		}
	}
	return all
}
