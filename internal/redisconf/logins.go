package redisconf

import (
	"fmt"
	"slices"
	"strings"
)

// OperatorOrigin is the Origin of a user that the operator declares among the user's own.
const OperatorOrigin = "the operator"

// IsBlank reports whether a config or ACL file has nothing but comments and blank lines.
func IsBlank(text string) bool {
	for range contentLines("", text) {
		return false
	}
	return true
}

// DeclaresLogins reports whether a config file sets a password or declares a user.
func DeclaresLogins(text string) bool {
	config, _ := Parse("", text) // A file that cannot be read declares nothing.
	return slices.ContainsFunc(config, func(d Directive) bool {
		hasValue := strings.Join(d.Args, "") != ""
		return hasValue && (d.Name == "requirepass" || d.Name == "user")
	})
}

// Declared returns the users that do not come from the operator.
func (a ACL) Declared() ACL {
	return slices.DeleteFunc(slices.Clone(a), func(user User) bool { return user.Origin == OperatorOrigin })
}

// CheckPasswords refuses an empty password, which is what a template leaves when its variable is not set.
func (a ACL) CheckPasswords() error {
	empty := PasswordRule(nil)
	for _, user := range a {
		if slices.Contains(user.Rules, empty) {
			return fmt.Errorf("%s: user %q has an empty password; write nopass to do without one", user.Origin, user.Name)
		}
	}
	return nil
}

// NoPassword stands for any password, among those that Passwords returns.
const NoPassword = "nopass"

// Open reports whether anyone can log in as the user.
func (u User) Open() bool {
	login := u.loginState()
	return login.isOn && login.needsNoPassword
}

// Passwords returns the hashes with which the user can log in.
func (u User) Passwords() []string {
	switch login := u.loginState(); {
	case !login.isOn:
		return nil
	case login.needsNoPassword:
		return []string{NoPassword}
	default:
		return login.hashes
	}
}

// loginState is what a user's rules say about logging in.
type loginState struct {
	isOn, needsNoPassword bool
	hashes                []string
}

// loginState applies the rules as the server does: from left to right, in any letter case.
func (u User) loginState() (login loginState) {
	for _, rule := range u.Rules {
		rule = strings.ToLower(rule)
		switch {
		case rule == "on" || rule == "off":
			login.isOn = rule == "on"
		case rule == "reset":
			login = loginState{}
		case rule == "nopass" || rule == "resetpass":
			login.needsNoPassword, login.hashes = rule == "nopass", nil
		case strings.HasPrefix(rule, "#"):
			login.needsNoPassword, login.hashes = false, append(login.hashes, rule)
		case strings.HasPrefix(rule, "!"):
			login.hashes = slices.DeleteFunc(login.hashes, func(hash string) bool { return hash[1:] == rule[1:] })
		}
	}
	return login
}
