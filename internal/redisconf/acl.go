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

// MaxUsers is the largest number of users that an ACL may have.
const MaxUsers = 10_000

// User is one line of an ACL file.
type User struct {
	Name  string   `json:"name"`
	Rules []string `json:"rules"`
	// Origin says where the user was declared, for messages.
	Origin string `json:"origin,omitempty"`
}

// ACL is the content of an ACL file.
type ACL []User

// ParseACL reads a user's ACL file. Comments, which most servers refuse, are dropped. Passwords come back hashed.
// The error names each bad line.
func ParseACL(source, text string) (ACL, error) {
	var users userList
	var problems Problems
	for origin, line := range contentLines(source, text) {
		if words := strings.Fields(line); strings.EqualFold(words[0], "user") {
			problems.Add(users.declare(origin, words[1:]))
		} else {
			problems.Add(fmt.Errorf(`%s: an ACL line must start with "user"`, origin))
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return users.acl, nil
}

// userList builds an ACL in which no name occurs twice.
type userList struct {
	acl      ACL
	declared map[string]bool
}

func (l *userList) declare(origin string, words []string) error {
	switch {
	case len(words) == 0 || words[0] == "":
		return fmt.Errorf("%s: the user has no name", origin)
	case len(words[0]) > maxNameBytes:
		return fmt.Errorf("%s: a user name can have at most %d bytes", origin, maxNameBytes)
	case strings.ContainsAny(words[0], blanks):
		return fmt.Errorf("%s: a user name cannot hold a space", origin)
	case slices.Contains(words, "#"):
		return fmt.Errorf("%s: %w", origin, errComment)
	case strings.HasPrefix(words[0], InternalUserPrefix):
		return fmt.Errorf("%s: user names that start with %s are reserved", origin, InternalUserPrefix)
	case l.declared[words[0]]:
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
	if l.declared == nil {
		l.declared = map[string]bool{}
	}
	l.declared[words[0]] = true
	l.acl = append(l.acl, User{Name: words[0], Rules: rules, Origin: origin})
	return nil
}

// Has reports whether the ACL declares this user.
func (a ACL) Has(name string) bool {
	return slices.ContainsFunc(a, func(user User) bool { return user.Name == name })
}

// ByName returns the users by their names.
func (a ACL) ByName() map[string]User {
	users := make(map[string]User, len(a))
	for _, user := range a {
		users[user.Name] = user
	}
	return users
}

// Without returns the users that have no namesake in other.
func (a ACL) Without(other ACL) ACL {
	unwanted := other.ByName()
	return slices.DeleteFunc(slices.Clone(a), func(user User) bool {
		_, found := unwanted[user.Name]
		return found
	})
}

// ChangedSince returns the users that earlier lacks, or has with other rules.
func (a ACL) ChangedSince(earlier ACL) ACL {
	before := earlier.ByName()
	return slices.DeleteFunc(slices.Clone(a), func(user User) bool {
		old, found := before[user.Name]
		return found && slices.Equal(old.Rules, user.Rules)
	})
}

// Overlay returns the users of both, with those of over in place of their namesakes.
func (a ACL) Overlay(over ACL) ACL { return append(a.Without(over), over...) }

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
