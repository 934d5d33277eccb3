package v1beta2

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Validate returns what keeps the user from working. Only a server can tell whether it knows each rule.
func (u *RedisUser) Validate() field.ErrorList {
	var p problems
	for i, item := range u.Spec.Rules {
		// The errors leave the item out, since it may hold a password.
		path := specPath.Child("rules").Index(i)
		if strings.ContainsFunc(item, func(char rune) bool { return unicode.IsControl(char) && !unicode.IsSpace(char) }) {
			p.add(field.Forbidden(path, "must not hold control characters"))
		}
		if slices.ContainsFunc(strings.Fields(item), isPasswordRule) {
			p.add(field.Forbidden(path, "cannot set or remove a password, or reset the user; use spec.passwordSecret"))
		}
	}
	if len(u.Rules()) == 0 {
		p.add(field.Required(specPath.Child("rules"), `give at least one rule, such as "+@read"`))
	}
	p.password(specPath.Child("passwordSecret"), u.PasswordRef())
	return p.sorted()
}

func isPasswordRule(rule string) bool {
	return strings.ContainsAny(rule[:1], "><#!") || slices.Contains([]string{"nopass", "resetpass", "reset"}, strings.ToLower(rule))
}
