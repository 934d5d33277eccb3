// Package redact removes secrets and users' data from what goes into a support bundle. It does no I/O.
//
// Objects, config, INFO and server logs go through allow-lists, so that whatever is not known to be harmless is hidden.
// The messages of the operator, the agent and Kubernetes are kept, without the parts in which they quote others, and
// without any value that is known to be secret.
package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Hidden stands in for what has been removed.
const Hidden = "(hidden)"

// minValueLength keeps values such as "true" from being removed from all text. It does not apply to passwords.
const minValueLength = 6

// Redactor is safe for concurrent use.
type Redactor struct{ secrets *strings.Replacer }

// New returns a Redactor that removes from all text the passwords, and the values that Object hides in these objects.
func New(objects []map[string]any, passwords []string) *Redactor {
	hidden, kept := map[string]bool{}, map[string]bool{}
	learner := walker{
		text:   func(text string) string { return text },
		onKeep: func(value string) { kept[value] = true },
		onHide: func(value string) {
			for _, part := range secretParts(value) {
				hidden[part] = true
			}
		},
	}
	for _, object := range objects {
		learner.object(object)
	}
	// An annotation often repeats a name, which the bundle shows anyway.
	maps.DeleteFunc(hidden, func(value string, _ bool) bool { return kept[value] || len(value) < minValueLength })
	secrets := slices.AppendSeq(slices.Clone(passwords), maps.Keys(hidden))
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // The first match wins.
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, Hidden)
		}
	}
	return &Redactor{secrets: strings.NewReplacer(pairs...)}
}

// secretParts returns a value, and those of its words that are not plain language.
func secretParts(value string) []string {
	words := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=:@/?&,;>"'`, r) })
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.ContainsFunc(word, unicode.IsDigit) })
	return append(words, value)
}

// quotations are the ways in which a message repeats a value, an argument or another program's output. Each pattern
// hides what follows its first group.
var quotations = []*regexp.Regexp{
	regexp.MustCompile(`(keeps exiting \([^)]*\): )(?s:.*)`),
	regexp.MustCompile(`((?:Invalid|Unsupported|Duplicate) value: )(?:"(?:[^"\\]|\\.)*"|[\[{\\].*)`),
	regexp.MustCompile(`(with args beginning with: |denied the request: |denied request: |exec: ).*`),
	regexp.MustCompile("(^|[^\\w])['`].*['`]"),
	regexp.MustCompile(`(://)[^\s/]*@`),
	regexp.MustCompile(`(://[^\s?"]*\?)[^\s"]*`),
}

// Text cleans a message of the operator, the agent or Kubernetes.
func (r *Redactor) Text(message string) string {
	message = r.secrets.Replace(message)
	if !strings.ContainsAny(message, ":'`") {
		return message
	}
	for _, quotation := range quotations {
		message = quotation.ReplaceAllString(message, "${1}"+Hidden)
	}
	return message
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
