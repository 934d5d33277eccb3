// Package redisconf reads and writes redis.conf, sentinel.conf and ACL files.
package redisconf

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// Directive is one line of a config file.
type Directive struct {
	// Name is in lower case, and of its aliases the one that says replica, which every engine knows.
	Name string
	Args []string
	// Origin says where a user wrote the directive, for messages.
	Origin string
}

// Config is a list of directives in file order.
type Config []Directive

// Parse reads a config file the way the server does. Errors name source and the line, never the line's content, which
// may be a password.
func Parse(source, text string) (Config, error) {
	var config Config
	for origin, line := range contentLines(source, text) {
		words, err := splitWords(line)
		if err == nil && !namePattern.MatchString(words[0]) {
			err = errNoName
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		config = append(config, Directive{Name: canonical(words[0]), Args: words[1:], Origin: origin})
	}
	return config, nil
}

var (
	namePattern = regexp.MustCompile(`^\w[\w.-]*$`)
	errNoName   = errors.New(`expected a name and its value with a space between, as in "maxmemory 1gb", in UTF-8`)

	olderWords = strings.NewReplacer("slave", "replica", "primaryauth", "masterauth", "primaryuser", "masteruser",
		"primary-reboot", "master-reboot")
)

func canonical(name string) string { return olderWords.Replace(strings.ToLower(name)) }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// contentLines yields the origin and trimmed text of each line that is neither blank nor a comment.
func contentLines(source, text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, line := range strings.Split(lineEnds.Replace(strings.TrimPrefix(text, "\ufeff")), "\n") {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' && !yield(fmt.Sprintf("%s line %d", source, i+1), line) {
				return
			}
		}
	}
}

// listValued holds the settings whose CONFIG SET value is several words in a config file.
var listValued = setOf("save", "bind", "client-output-buffer-limit", "oom-score-adj-values", "shutdown-on-sigint",
	"shutdown-on-sigterm", "latency-tracking-info-percentiles")

// ParseSetting reads "name value" as CONFIG SET would take it: the value is everything after the name.
func ParseSetting(origin, item string) Directive {
	name, value := strings.TrimSpace(item), ""
	if end := strings.IndexAny(name, blanks); end >= 0 {
		name, value = name[:end], strings.TrimSpace(name[end:])
	}
	name = canonical(name)
	args := []string{value}
	switch {
	case value == `""` || value == `''`:
		args = []string{""}
	case listValued[name] && value != "":
		args = strings.Fields(value)
	}
	return Directive{Name: name, Args: args, Origin: origin}
}

const blanks = " \t"

var errComment = errors.New("a comment must be on a line of its own")

// takesAnyText holds the directives in which a later word may start with #, such as a password or its hash.
var takesAnyText = setOf("user", "sentinel", "rename-command", "loadmodule")

func splitWords(line string) ([]string, error) {
	var words []string
	for line != "" {
		end := strings.IndexAny(line, blanks+`"'`)
		if end < 0 {
			end = len(line)
		}
		word, rest := line[:end], line[end:]
		if rest != "" && (rest[0] == '"' || rest[0] == '\'') {
			quoted, after, err := unquote(rest)
			if err != nil {
				return nil, err
			}
			word, rest = word+quoted, after
		} else if len(words) > 1 && (word == "#" || word[0] == '#' && !takesAnyText[strings.ToLower(words[0])]) {
			return nil, errComment
		}
		words, line = append(words, word), strings.TrimLeft(rest, blanks)
	}
	return words, nil
}

var escapes = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'a': '\a'}

// unquote reads the quoted text that s starts with and returns what follows it.
func unquote(s string) (text, rest string, err error) {
	quote := s[0]
	var out []byte
	for i := 1; i < len(s); i++ {
		c := s[i]
		switch {
		case c == quote:
			if rest = s[i+1:]; rest != "" && !strings.ContainsAny(rest[:1], blanks) {
				return "", "", errors.New("a closing quote must be followed by a space")
			}
			return string(out), rest, nil
		case c == '\\' && i+1 < len(s) && (quote == '"' || s[i+1] == '\''):
			i++
			c = s[i]
			if hex, err := strconv.ParseUint(s[i+1:min(i+3, len(s))], 16, 8); c == 'x' && err == nil && i+3 <= len(s) {
				c, i = byte(hex), i+2
			} else if escaped, ok := escapes[c]; ok {
				c = escaped
			}
		}
		out = append(out, c)
	}
	return "", "", errors.New("a quote is not closed")
}

func setOf(names ...string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
