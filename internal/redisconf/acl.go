package redisconf

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// DefaultUser is the user that clients are when they give only a password, or none.
const DefaultUser = "default"

// InternalUserPrefix starts the name of every user that the operator makes for itself.
const InternalUserPrefix = "redis-operator"

// User is one line of an ACL file.
type User struct {
	Name  string   `json:"name"`
	Rules []string `json:"rules"`
	// Origin says where the user was declared, for messages.
	Origin string `json:"origin,omitempty"`
}

// Open reports whether anyone can log in as the user. Rules apply from left to right, in any letter case.
func (u User) Open() bool {
	var on, noPassword bool
	for _, rule := range u.Rules {
		switch rule = strings.ToLower(rule); {
		case rule == "on" || rule == "off":
			on = rule == "on"
		case rule == "reset":
			on, noPassword = false, false
		case rule == "nopass" || rule == "resetpass" || strings.HasPrefix(rule, "#"):
			noPassword = rule == "nopass"
		}
	}
	return on && noPassword
}

// ACL is the content of an ACL file.
type ACL []User

// ParseACL reads a user's ACL file. Comments, which most servers refuse, are dropped. Passwords come back hashed.
func ParseACL(source, text string) (ACL, error) {
	var acl ACL
	for origin, line := range contentLines(source, text) {
		words := strings.Fields(line)
		if !strings.EqualFold(words[0], "user") {
			return nil, fmt.Errorf(`%s: an ACL line must start with "user"`, origin)
		}
		if err := acl.declare(origin, words[1:]); err != nil {
			return nil, err
		}
	}
	return acl, nil
}

func (a *ACL) declare(origin string, words []string) error {
	switch {
	case len(words) == 0 || words[0] == "":
		return fmt.Errorf("%s: the user has no name", origin)
	case strings.ContainsAny(words[0], blanks):
		return fmt.Errorf("%s: a user name cannot hold a space", origin)
	case slices.Contains(words, "#"):
		return fmt.Errorf("%s: %w", origin, errComment)
	case strings.HasPrefix(words[0], InternalUserPrefix):
		return fmt.Errorf("%s: user names that start with %s are reserved", origin, InternalUserPrefix)
	case a.Has(words[0]):
		return fmt.Errorf("%s: user %q is declared twice", origin, words[0])
	}
	rules := slices.Clone(words[1:])
	for i, rule := range rules {
		if password, ok := strings.CutPrefix(rule, ">"); ok {
			rules[i] = PasswordRule([]byte(password))
		} else if password, ok := strings.CutPrefix(rule, "<"); ok {
			rules[i] = "!" + PasswordRule([]byte(password))[1:]
		}
	}
	if strings.ContainsAny(words[0]+strings.Join(rules, ""), "\r\n\x00") {
		return fmt.Errorf("%s: an ACL rule cannot hold a line break or NUL", origin)
	}
	*a = append(*a, User{Name: words[0], Rules: rules, Origin: origin})
	return nil
}

// Has reports whether the ACL declares this user.
func (a ACL) Has(name string) bool {
	return slices.ContainsFunc(a, func(user User) bool { return user.Name == name })
}

// Overlay returns the users of both, with those of over in place of their namesakes.
func (a ACL) Overlay(over ACL) ACL {
	return append(slices.DeleteFunc(slices.Clone(a), func(user User) bool { return over.Has(user.Name) }), over...)
}

// PasswordRule returns the rule that lets a user log in with password. It is a hash, so any bytes will do.
func PasswordRule(password []byte) string { return fmt.Sprintf("#%x", sha256.Sum256(password)) }

// String renders the ACL file.
func (a ACL) String() string {
	var file strings.Builder
	for _, user := range a {
		file.WriteString(strings.Join(append([]string{"user", user.Name}, user.Rules...), " ") + "\n")
	}
	return file.String()
}
