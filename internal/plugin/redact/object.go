package redact

import (
	"net/url"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Object returns a copy of a Kubernetes object or an agent's status, in the form that JSON decodes to. It keeps the
// structure, numbers, booleans and times, and the strings that the allow-lists name.
func (r *Redactor) Object(object map[string]any) map[string]any {
	return walker{text: r.Text, onKeep: func(string) {}, onHide: func(string) {}}.object(object)
}

// Event returns what may be shown of an event's message.
func (r *Redactor) Event(event *corev1.Event) string {
	if event.ReportingController == k8sutils.FieldManager || eventReasons[event.Reason] {
		return r.Text(event.Message)
	}
	known := probeFailurePattern.FindString(event.Message)
	if known == event.Message {
		return known
	}
	return strings.TrimSpace(known + " " + Hidden)
}

// walker copies objects, and tells of each string that it keeps or hides.
type walker struct {
	text           func(string) string
	onKeep, onHide func(string)
}

func (w walker) object(object map[string]any) map[string]any { return w.fields("", object) }

// fields copies a struct, which is the value of the field named parent or an item of it.
func (w walker) fields(parent string, object map[string]any) map[string]any {
	copied := make(map[string]any, len(object))
	for name, value := range object {
		if name != "managedFields" {
			copied[name] = w.value(place{parent: parent, field: name, siblings: object}, value)
		}
	}
	return copied
}

// place is where in an object a value stands.
type place struct {
	parent, field string
	siblings      map[string]any
}

func (w walker) value(at place, value any) any {
	switch value := value.(type) {
	case string:
		return w.leaf(at, value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = w.value(at, item)
		}
		return items
	case map[string]any:
		if copied, isFreeForm := w.freeFormMap(at.field, value); isFreeForm {
			return copied
		}
		return w.fields(at.field, value)
	default:
		return value
	}
}

// freeFormMap copies a map whose keys the user chooses.
func (w walker) freeFormMap(field string, entries map[string]any) (copied map[string]any, isFreeForm bool) {
	var clean func(key, value string) string
	switch {
	case field == "annotations" || field == "additionalAnnotations":
		clean = w.annotation
	case field == "refusedUsers":
		clean = func(_, value string) string { return w.text(value) }
	case nameMaps[field]:
		clean = func(_, value string) string { return w.name(value) }
	case secretMaps[field]:
		clean = func(_, value string) string { return w.hide(value) }
	default:
		return nil, false
	}
	copied = make(map[string]any, len(entries))
	for key, value := range entries {
		if text, isText := value.(string); isText {
			copied[key] = clean(key, text)
		} else { // A label selector, where a Service has a plain map.
			copied[key] = w.value(place{parent: field, field: key}, value)
		}
	}
	return copied, true
}

func (w walker) annotation(key, value string) string {
	switch {
	case annotationPattern.MatchString(key):
		return w.text(value)
	case strings.HasPrefix(value, "{"): // A whole manifest, as kubectl leaves it, is mostly names.
		return Hidden
	default:
		return w.hide(value)
	}
}

func (w walker) leaf(at place, value string) string {
	switch {
	case value == "":
		return ""
	case at.field == "value":
		return w.namedValue(at, value)
	case at.field == "command" || at.field == "args":
		return w.keepIf(argumentPattern.MatchString(value), value)
	case at.field == "dynamicConfig":
		return w.directive(value)
	case at.field == "rules":
		return w.aclRules(value)
	case at.field == "endpoint" || at.field == "proxy":
		return w.url(value)
	case at.parent == "httpGet" && at.field == "path":
		return w.keepIf(probePaths[value], value)
	case at.parent == "terminated" && at.field == "message": // It is the end of the container's log.
		return Hidden
	case messageFields[at.field]:
		return w.text(value)
	case nameFields[at.field]:
		return w.name(value)
	default:
		_, err := time.Parse(time.RFC3339, value)
		return w.keepIf(phraseFields[at.field] || err == nil, value)
	}
}

// namedValue cleans the value of a variable, a header, a toleration or a sysctl.
func (w walker) namedValue(at place, value string) string {
	name, _ := at.siblings["name"].(string)
	switch {
	case at.parent == "tolerations" || at.parent == "sysctls":
		return w.name(value)
	case at.parent == "env" && name == backupapi.EnvRequest: // The resource that it was made from is in the bundle.
		return Hidden
	case at.parent == "env" && name == "REDIS_ADDR":
		return w.url(value)
	default:
		return w.keepIf(at.parent == "env" && envNames[name], value)
	}
}

// namePattern fails for what is pasted into the place of a name by mistake: config text, or a URL with a password.
var namePattern = regexp.MustCompile(`^[\w./:,=+%\[\]()'-]*(@sha256:[0-9a-f]+)?$`)

func (w walker) name(value string) string {
	return w.keepIf(namePattern.MatchString(value) && !strings.Contains(value, "://"), value)
}

// url keeps the scheme, the host and the port.
func (w walker) url(value string) string {
	scheme, rest, hasScheme := strings.Cut(value, "://")
	if scheme += "://"; !hasScheme {
		scheme, rest = "", value
	}
	parsed, err := url.Parse("//" + rest)
	// With a slash in a password, what looks like the host is the start of the login.
	if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return w.hide(value)
	}
	origin := scheme + parsed.Host
	if origin != strings.TrimSuffix(value, "/") {
		w.onHide(strings.Replace(rest, parsed.Host, " ", 1))
		return origin + " " + Hidden
	}
	w.onKeep(origin)
	return origin
}

func (w walker) aclRules(value string) string {
	rules := strings.Fields(value)
	for i, rule := range rules {
		rules[i] = w.keepIf(commandRulePattern.MatchString(rule), rule)
	}
	return strings.Join(rules, " ")
}

func (w walker) keepIf(isHarmless bool, value string) string {
	if !isHarmless {
		return w.hide(value)
	}
	w.onKeep(value)
	return value
}

func (w walker) hide(value string) string {
	w.onHide(value)
	return Hidden
}
