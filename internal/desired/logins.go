package desired

// This file decides who may log in. Its rule is that input which is missing, empty or broken never opens a server: only
// an edit of the resource, or a default user that says nopass, does.

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// secureLogins completes the settings with the users that the operator declares, or says why they must not be applied.
// serversRequireAuth concerns Sentinels, and means that the servers which they monitor ask for a password.
func secureLogins(w *inventory.Workload, settings *agentapi.Settings, inputs k8sutils.Inputs, serversRequireAuth bool) *status.Problem {
	if w.ACL.FromSecret() && redisconf.IsBlank(inputs.ACLFile) {
		return status.Stalled(v1beta2.ReasonInvalidConfig, "user.acl in Secret %q declares no user; remove spec.acl to do without one", w.ACL.Secret.SecretName)
	}
	if err := settings.Users.CheckPasswords(); err != nil {
		return status.Stalled(v1beta2.ReasonInvalidConfig, "%v", err)
	}
	if user, isNeeded := restrictedDefaultUser(w, *settings, serversRequireAuth); isNeeded {
		settings.Users = append(settings.Users, user)
	}
	if w.RedisExporter.IsEnabled() {
		settings.Users = append(settings.Users, agentapi.NewExporterUser(w.Mode, settings.Credentials.Exporter))
	}

	for _, name := range w.ConfigMapNames() {
		if redisconf.DeclaresLogins(inputs.ConfigFiles[name]) {
			settings.LoginConfigMaps = append(settings.LoginConfigMaps, name)
		} else if hasLostLogins(w, name, inputs.ConfigFiles[name], *settings) {
			return status.Stalled(v1beta2.ReasonInvalidConfig, "%s in ConfigMap %q no longer has its requirepass or user lines. Put them "+
				"back; or, to do without them, remove the ConfigMap from the spec first.", w.ConfigKey(), name)
		}
	}
	settings.Exposed = w.ExposureNeedsAuth() && w.RequiresAuth(*settings)
	return refuseOpenExposure(w, *settings)
}

// monitoredServersRequireAuth reports whether the servers that a workload of Sentinels monitors ask for a password, or may.
func (r resolver) monitoredServersRequireAuth(w *inventory.Workload) bool {
	if w.Embedded {
		servers := r.snapshot.Main
		return servers.RequiresAuth(r.state[servers.Name].Settings) || servers.ACL.FromPVC()
	}
	servers := r.snapshot.Monitored
	return servers != nil && (currentlyRequiresLogin(servers) || servers.ACL.FromPVC())
}

// restrictedDefaultUser returns the default user for a server that has no password and must still not give every client
// all rights: it has other users, or is a Sentinel of servers that need a login.
func restrictedDefaultUser(w *inventory.Workload, settings agentapi.Settings, serversRequireAuth bool) (user redisconf.User, isNeeded bool) {
	if settings.Users.Has(redisconf.DefaultUser) || w.RequiresAuth(settings) {
		return user, false
	}
	hasUsers := len(settings.Users) > 0 || w.ACL.FromPVC()
	if w.IsSentinel() {
		// The Opstree operator's Sentinels ask their peers for votes with no login.
		peersLogIn := !w.HasPod(inventory.Pod.IsAgentless)
		return agentapi.DiscoveryUser(), (serversRequireAuth || hasUsers) && peersLogIn
	}
	return agentapi.DisabledDefaultUser(), hasUsers && !runsOpen(w)
}

// keepClosedByACLFile turns the default user off once an agent says that the file on the ACL volume asks for a login. The
// file's own line wins for as long as it is there. Without this, a server that restarts after the line is lost would be open.
func keepClosedByACLFile(w *inventory.Workload, wanted *agentapi.Settings, progress Progress) {
	if !w.ACL.FromPVC() || w.RequiresAuth(*wanted) || wanted.Users.Has(redisconf.DefaultUser) {
		return
	}
	if w.HasPod(func(pod inventory.Pod) bool { return progress.Agents[pod.Name].ACLFileRequiresLogin }) {
		wanted.Users = append(slices.Clone(wanted.Users), agentapi.DisabledDefaultUser())
	}
}

// runsOpen reports whether the servers already take clients that do not log in.
func runsOpen(w *inventory.Workload) bool {
	if w.Current == nil {
		return w.HasAgentlessTemplate()
	}
	return !currentlyRequiresLogin(w)
}

// currentlyRequiresLogin reports whether the current settings and the live pod template ask clients for a password.
func currentlyRequiresLogin(w *inventory.Workload) bool {
	return w.Current != nil && w.Current.RequiresLogin(hadPasswordVariable(w))
}

func hadPasswordVariable(w *inventory.Workload) bool {
	if w.Live == nil || w.HasAgentlessTemplate() {
		return w.PasswordVariable() != nil
	}
	return k8sutils.HasPasswordVariable(w.Live.Spec.Template.Spec)
}

// hasLostLogins reports whether a ConfigMap that declares no login had one that is still needed.
func hasLostLogins(w *inventory.Workload, configMap, content string, wanted agentapi.Settings) bool {
	if w.Current == nil || !slices.Contains(w.Current.LoginConfigMaps, configMap) {
		return false
	}
	if currentlyRequiresLogin(w) && !w.RequiresAuth(wanted) {
		return true
	}
	lostUser := slices.ContainsFunc(w.Current.Users.Without(wanted.Users.Declared()), func(user redisconf.User) bool {
		// Very large settings are stored without origins.
		return user.Origin == "" || strings.HasPrefix(user.Origin, "ConfigMap "+configMap+",")
	})
	lostPassword := len(w.Current.Password) > 0 && len(wanted.Password) == 0
	return redisconf.IsBlank(content) && (lostUser || lostPassword)
}

// refuseOpenExposure covers the open servers whose exposure cannot be withheld without cutting off their clients.
func refuseOpenExposure(w *inventory.Workload, wanted agentapi.Settings) *status.Problem {
	const remedy = "Set redisSecret, or the annotation " + v1beta2.AnnotationAllowUnauthenticated + `: "true".`
	onHostNetwork := w.HostNetwork && w.Live != nil && w.Live.Spec.Template.Spec.HostNetwork
	switch {
	case w.RequiresAuth(wanted) || !w.ExposureNeedsAuth():
		return nil
	case w.Adopted() && currentlyRequiresLogin(w):
		return status.Stalled(v1beta2.ReasonInvalidSpec, "%s is reachable from outside the cluster, so it keeps its password. %s", w.Name, remedy)
	case !w.Adopted() && onHostNetwork:
		return status.Stalled(v1beta2.ReasonInvalidSpec, "spec.hostNetwork needs a password, and %s runs with it. %s", w.Name, remedy)
	default:
		return nil
	}
}

// keepLoginForOldPods leaves the current password in force while pods run that would be open without it, and reports
// whether it did. Those are pods on a port of their node, and pods that have yet to get the password in spec.env.
func keepLoginForOldPods(w *inventory.Workload, wanted *agentapi.Settings) bool {
	dropsLogin := w.Current != nil && w.Current.RequiresLogin(false) && !wanted.RequiresLogin(false)
	if !dropsLogin {
		return false
	}
	movesToEnv := w.RequiresAuth(*wanted)
	mayBeOpenOnHost := w.Adopted() || v1beta2.AllowsUnauthenticatedAccess(w.Owner)
	isNeeded := slices.ContainsFunc(agentPodSpecs(w), func(spec corev1.PodSpec) bool {
		if movesToEnv {
			return !k8sutils.HasPasswordVariable(spec)
		}
		return k8sutils.OnHost(spec) && !mayBeOpenOnHost
	})
	if !isNeeded {
		return false
	}

	isDefault := func(user redisconf.User) bool { return user.Name == redisconf.DefaultUser }
	wanted.Password = w.Current.Password
	wanted.Users = slices.DeleteFunc(wanted.Users, isDefault)
	if i := slices.IndexFunc(w.Current.Users, isDefault); i >= 0 {
		wanted.Users = append(wanted.Users, w.Current.Users[i])
	}
	return true
}

// agentPodSpecs returns the specs of the pods that have an agent, and that of the pods which would be made now.
func agentPodSpecs(w *inventory.Workload) (specs []corev1.PodSpec) {
	if w.Live != nil && !w.HasAgentlessTemplate() {
		specs = append(specs, w.Live.Spec.Template.Spec)
	}
	for _, pod := range w.Pods {
		if pod.Exists() && !pod.IsAgentless() {
			specs = append(specs, pod.Object.Spec)
		}
	}
	return specs
}
