package desired

import (
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Logins returns the logins of an instance's RedisUsers, and the verdicts that are known so far. s may be nil.
func (s State) Logins(snapshot inventory.Snapshot, users []appusers.User, progress ProgressByWorkload, now time.Time) (
	logins []agentapi.ManagedUser, verdicts map[types.UID]appusers.Verdict, report status.Report,
) {
	w := snapshot.Main
	if servers := snapshot.Monitored; servers != nil {
		return servers.Current.ManagedUsers, nil, report
	}
	situation := appusers.Situation{Users: users, Declared: s[w.Name].Settings.Users, Refused: map[string]string{}, Now: now}
	if w.Current != nil {
		situation.Current = w.Current.ManagedUsers
		if s == nil {
			situation.Declared = w.Current.Users
		}
	}
	if len(users) == 0 {
		return nil, nil, report
	}
	for _, own := range progress {
		for _, agent := range own.Agents {
			maps.Copy(situation.Refused, agent.RefusedUsers)
		}
	}
	situation.IsAcknowledged = allHaveLogins(snapshot, progress)
	logins, verdicts = situation.Next()
	for _, login := range logins {
		for _, old := range login.Retiring {
			report.RequeueIn(max(old.Until.Sub(now), status.WhileWorking))
		}
	}
	if pod := podWithoutUsers(snapshot); pod != "" {
		problem := status.Stalled(v1beta2.ReasonFixesMissing, "%s knows no RedisUsers until it is restarted. The instance's conditions say how.", pod)
		for _, user := range users {
			verdicts[user.UID] = appusers.Verdict{For: user.Login, Problem: *problem}
		}
	}
	return logins, verdicts, report
}

// allHaveLogins reports whether a server is up, and every agent that answers has the logins of the main workload's settings.
func allHaveLogins(snapshot inventory.Snapshot, progress ProgressByWorkload) bool {
	main := snapshot.Main
	if main.Current == nil {
		return false
	}
	isUp := func(pod inventory.Pod) bool { return progress[pod.Workload.Name].Agents[pod.Name].State == agentapi.Up }
	lacksLogins := func(w *inventory.Workload) bool {
		// A RedisSentinel that is paused or stalled must not hold up the users of the servers.
		if isPausedOrStalled(w) && slices.Contains(snapshot.Monitors, w) {
			return false
		}
		if w.Current == nil || !sameLogins(w.Current.ManagedUsers, loginsFor(w, main.Current.ManagedUsers)) {
			return true
		}
		return w.HasPod(func(pod inventory.Pod) bool {
			applied := progress[w.Name].Agents[pod.Name].Settings
			return applied != "" && applied != w.CurrentHash && !pod.IsTerminating()
		})
	}
	return slices.ContainsFunc(snapshot.DataPods(), isUp) && !slices.ContainsFunc(snapshot.Related(), lacksLogins)
}

// podWithoutUsers names a pod that has no agent, or one that ignores ManagedUsers, or returns "".
func podWithoutUsers(snapshot inventory.Snapshot) string {
	for _, w := range snapshot.Related() {
		if i := slices.IndexFunc(w.Pods, inventory.Pod.LacksAccessAgent); i >= 0 {
			return w.Pods[i].Name
		}
	}
	return ""
}

func loginsFor(w *inventory.Workload, logins []agentapi.ManagedUser) []agentapi.ManagedUser {
	if w.IsSentinel() {
		return appusers.ForSentinels(logins)
	}
	return logins
}

func sameLogins(a, b []agentapi.ManagedUser) bool {
	return len(a)+len(b) == 0 || reflect.DeepEqual(a, b)
}

// LoginSecrets returns the agents' Secret and its copy, with only the logins changed. It returns nil if they have these
// logins already.
func LoginSecrets(w *inventory.Workload, logins []agentapi.ManagedUser, now time.Time) []*corev1.Secret {
	if w.Current == nil || sameLogins(w.Current.ManagedUsers, loginsFor(w, logins)) {
		return nil
	}
	settings := *w.Current
	settings.ManagedUsers = loginsFor(w, logins)
	if revokesLogin(w, settings) {
		settings.Rotation.RevokedAt = now.UTC()
	}
	return []*corev1.Secret{w.Secret(settings), w.SecretCopy(settings)}
}
