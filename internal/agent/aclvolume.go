package agent

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// parseACLVolume returns the users of the ACL volume in next, or says why they must not replace those in previous. It
// refuses a file that would open the server by accident, or to clients outside the Kubernetes cluster.
func parseACLVolume(path string, next, previous *settings) (redisconf.ACL, error) {
	users, err := redisconf.ParseACL(path, string(next.mounted.users))
	if err != nil {
		return nil, err
	}
	if len(users) == 0 {
		return nil, fmt.Errorf("%s declares no user; remove spec.acl to do without one", path)
	}
	if len(users) > redisconf.MaxUsers {
		return nil, fmt.Errorf("%s: %d users, and the limit is %d", path, len(users), redisconf.MaxUsers)
	}
	withFile := agentapi.Settings{Password: next.Password, Users: next.Users.Overlay(users)}
	if withFile.RequiresLogin(false) {
		return users, users.CheckPasswords()
	}
	if next.Exposed {
		return nil, fmt.Errorf("%s lets the default user in with no password, and the server is reachable from outside the cluster", path)
	}
	previousFile := agentapi.Settings{Users: previous.fileUsers}
	if previousFile.RequiresLogin(false) && !withFile.Users.Has(redisconf.DefaultUser) {
		return nil, fmt.Errorf("%s no longer declares the default user, which would open the server; declare it with nopass to do that", path)
	}
	return users, users.CheckPasswords()
}

// loginsDigest returns the status's Logins, by which the operator notices a change of passwords that it cannot read.
func loginsDigest(env *environment, s *settings) string {
	if s.Rotation.DigestKey == "" {
		return ""
	}
	digest := hmac.New(sha256.New, []byte(s.Rotation.DigestKey))
	if env.Pod.PasswordFromEnv {
		digest.Write(s.Password)
	}
	for _, user := range s.fileUsers {
		digest.Write(fmt.Appendln(nil, user.Name, user.Passwords()))
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}
