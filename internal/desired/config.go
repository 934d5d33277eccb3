package desired

import (
	"context"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/status"
)

// readACL returns the ACL file from the spec's Secret, or "" if it names none.
func readACL(ctx context.Context, reader inventory.Reader, w *inventory.Workload) (string, error) {
	if !w.ACL.FromSecret() {
		return "", nil
	}
	content, err := reader.SecretFile(ctx, *w.ACL.Secret, "user.acl")
	return string(content), err
}

// readConfigFiles returns the user's config files by the name of their ConfigMap.
func readConfigFiles(ctx context.Context, reader inventory.Reader, w *inventory.Workload) (map[string]string, error) {
	files, key := map[string]string{}, w.ConfigKey()
	for _, name := range w.ConfigMapNames() {
		configMap, err := reader.ConfigMap(ctx, name)
		if err != nil {
			return nil, err
		}
		if configMap == nil {
			return nil, status.Waiting(v1beta2.ReasonConfigMapMissing, "ConfigMap %q does not exist", name)
		}
		if content, ok := configMap.BinaryData[key]; ok {
			files[name] = string(content)
		} else if files[name], ok = configMap.Data[key]; !ok {
			return nil, status.Waiting(v1beta2.ReasonConfigMapMissing, "ConfigMap %q has no key %q", name, key)
		}
	}
	return files, nil
}

// keepLastKnownGood gives the wanted settings the last config and users that a server ran with. An agent falls back on
// those if its server refuses the new ones. The workload must have Current settings.
func keepLastKnownGood(w *inventory.Workload, wanted *agentapi.Settings, progress Progress) {
	current := w.Current
	inputChanges := wanted.Config != current.Config || wanted.Users.String() != current.Users.String()
	wanted.LastKnownGood = current.LastKnownGood
	if progress.InEffect && inputChanges {
		wanted.LastKnownGood = new(current.Input())
	}

	// A server that refuses the new default user goes on with the previous users, and so needs the previous password.
	defaultInEffect := current.Users.Has(redisconf.DefaultUser) && !progress.Refused && progress.allHaveCurrent(w)
	if reliesOnDefaultUser(*wanted) && !defaultInEffect {
		wanted.Password = current.Password
	}
	if wanted.LastKnownGood != nil {
		fallback := *wanted.LastKnownGood
		fallback.Users = fallbackUsers(fallback.Users, *wanted)
		wanted.LastKnownGood = &fallback
	}
}

// reliesOnDefaultUser reports whether only a declared default user, and no password, keeps a server from being open.
func reliesOnDefaultUser(settings agentapi.Settings) bool {
	return len(settings.Password) == 0 && settings.RequiresLogin(false)
}

// fallbackUsers adds the users that the operator declares now to the earlier ones. A server that falls back on the
// earlier users must still ask for a login if the present ones do.
func fallbackUsers(earlier redisconf.ACL, present agentapi.Settings) redisconf.ACL {
	users := earlier.Declared()
	for _, user := range present.Users {
		if user.Origin == redisconf.OperatorOrigin && !users.Has(user.Name) {
			users = append(users, user)
		}
	}
	if reliesOnDefaultUser(present) && !users.Has(redisconf.DefaultUser) {
		users = append(users, agentapi.DisabledDefaultUser())
	}
	return users
}
