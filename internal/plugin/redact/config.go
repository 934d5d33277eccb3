package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// directives are the server's settings whose values are kept.
var directives = wordSet(`
	activedefrag active-expire-effort activerehashing aof-load-truncated aof-use-rdb-preamble appendfsync appendonly
	auto-aof-rewrite-min-size auto-aof-rewrite-percentage bind busy-reply-threshold client-output-buffer-limit
	client-query-buffer-limit cluster-allow-reads-when-down cluster-announce-hostname cluster-announce-ip cluster-enabled
	cluster-migration-barrier cluster-node-timeout cluster-replica-no-failover cluster-replica-validity-factor
	cluster-require-full-coverage databases dir hz io-threads latency-monitor-threshold lazyfree-lazy-eviction
	lazyfree-lazy-expire lazyfree-lazy-user-del loglevel lua-time-limit maxclients maxmemory maxmemory-clients
	maxmemory-policy maxmemory-samples min-replicas-max-lag min-replicas-to-write no-appendfsync-on-rewrite
	notify-keyspace-events port protected-mode proto-max-bulk-len rdbchecksum rdbcompression repl-backlog-size
	repl-backlog-ttl repl-diskless-load repl-diskless-sync repl-diskless-sync-delay repl-ping-replica-period repl-timeout
	replica-announce-ip replica-priority replica-read-only replica-serve-stale-data save slowlog-log-slower-than
	slowlog-max-len stop-writes-on-bgsave-error tcp-backlog tcp-keepalive timeout tls-auth-clients tls-cluster tls-port
	tls-protocols tls-replication
`)

// Directives returns the names of the settings that may be asked of a server.
func Directives() []string { return slices.Sorted(maps.Keys(directives)) }

var directiveNamePattern = regexp.MustCompile(`^[a-z][a-z-]*$`)

// directive keeps a setting's name, and its value if that is allowed.
func (w walker) directive(line string) string {
	name, value, hasValue := strings.Cut(strings.TrimSpace(line), " ")
	switch name = strings.ToLower(name); {
	case directives[name]:
		value, _, _ = strings.Cut(value, "#")
		return strings.TrimSpace(name + " " + value)
	case hasValue && directiveNamePattern.MatchString(name):
		return name + " " + w.hide(strings.Trim(value, ` "'`))
	default:
		return w.hide(line)
	}
}

// ConfigObject returns a config file as an object for New and Object. Comments are blanked, so that the items keep the
// numbers of their lines.
func ConfigObject(text string) map[string]any {
	var lines []any
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
			line = ""
		}
		lines = append(lines, line)
	}
	return map[string]any{"dynamicConfig": lines}
}

// Config cleans a config file.
func (r *Redactor) Config(text string) string {
	var cleaned strings.Builder
	for _, line := range r.Object(ConfigObject(text))["dynamicConfig"].([]any) {
		cleaned.WriteString(line.(string) + "\n")
	}
	return cleaned.String()
}

// infoSections are those of INFO that name no key. A module's own sections may.
var infoSections = wordSet(`Server Clients Memory Persistence Stats Replication CPU Modules Commandstats Errorstats Latencystats Cluster Keyspace Sentinel`)

// errorCodePattern matches the errors of the server itself. A script can reply with any text in their place.
var errorCodePattern = regexp.MustCompile(`^errorstat_(ASK|BUSY|BUSYGROUP|BUSYKEY|CLUSTERDOWN|CROSSSLOT|ERR|EXECABORT|IOERR|LOADING|MASTERDOWN|` +
	`MISCONF|MOVED|NOAUTH|NOGROUP|NOMASTERLINK|NOPERM|NOPROTO|NOREPLICAS|NOSCRIPT|OOM|READONLY|TRYAGAIN|UNBLOCKED|WRONGPASS|WRONGTYPE):`)

// Info cleans the reply to INFO.
func (r *Redactor) Info(reply string) string {
	var cleaned strings.Builder
	var section string
	for line := range strings.Lines(strings.ReplaceAll(reply, "\r", "")) {
		name, isHeading := strings.CutPrefix(line, "# ")
		if isHeading {
			section = strings.TrimSpace(name)
		}
		isFromScript := section == "Errorstats" && strings.Contains(line, ":") && !errorCodePattern.MatchString(line)
		if infoSections[section] && !isFromScript {
			cleaned.WriteString(line)
		}
	}
	return r.secrets.Replace(cleaned.String())
}
