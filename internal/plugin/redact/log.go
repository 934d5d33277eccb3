package redact

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// ownLinePattern matches a line of the agent or of the backup program.
	ownLinePattern = regexp.MustCompile(`^time=\S+ level=[A-Z]+ msg=`)
	// serverLinePattern splits a server's line into its process, time and level, and its message.
	serverLinePattern = regexp.MustCompile(`^(\d+:(?:[MSCX] \d\d \w{3} \d{4} [\d:.]+ [.*#-]|signal-handler \(\d+\)) )(.*)`)
	// clientDetailsPattern matches the description of a client, which has the name that it gave itself.
	clientDetailsPattern = regexp.MustCompile(`\bid=\d+ addr=.*`)
	// sentinelEventPattern matches Sentinel's events, but for +set, which shows a password.
	sentinelEventPattern = regexp.MustCompile(`^[+-](sdown|odown|monitor|slave|sentinel[a-z-]*|new-epoch|try-failover|vote-for-leader|` +
		`elected-leader|failover-[a-z-]+|selected-slave|promoted-slave|slave-reconf-[a-z-]+|switch-master|config-update-from|` +
		`reset-master|reboot|tilt|convert-to-slave|fix-slave-config|dup-sentinel|role-change) `)
)

// serverMessages start the messages of Redis and Valkey that hold no key, value or password. Any other line may be from
// a script, a module or a crash report. They are in lower case, with Redis's words for the server and the roles.
var serverMessages = strings.Split(`oo0ooo0ooo0oo redis is starting|redis version=|configuration loaded|monotonic clock:|running mode=|`+
	`server initialized|ready to accept connections|the server is now ready|increased maximum number of open files|`+
	`you requested maxclients|server can't set maximum open files|current maximum open files|warning memory overcommit|`+
	`warning overcommit_memory|warning: the tcp backlog|warning you have transparent huge|warning: redis does not require auth|`+
	`warning: the new maxmemory|warning: could not create server tcp|failed listening on port|received sigterm|received sigint|`+
	`user requested shutdown|redis is now ready to exit|sentinel is now ready to exit|sigterm received but errors|`+
	`errors trying to shut down|removing the pid file|removing the unix socket|waiting for replicas before shutting down|`+
	`lagging replica |saving the final rdb snapshot|calling fsync() on the aof|db saved on disk|db loaded from |`+
	`loading rdb produced by|rdb age |rdb memory usage when created|done loading rdb|rdb is base aof|`+
	`reading rdb base file|reading rdb preamble|reading the remaining aof|opening aof incr file|creating aof |`+
	`background saving |background rdb transfer |background transfer |background append only file rewriting|background aof |`+
	`bgsave done|fork cow for |aof rewrite|successfully created the temporary aof|removing the history file|`+
	`starting automatic rewriting of aof|killing running aof rewrite|asynchronous aof fsync is taking too long|`+
	`aof write error looks solved|aof was enabled but|aof loaded anyway|error writing to the aof file|short write while writing to the aof|`+
	`write error saving db|write error while saving db|error trying to save the db|failed opening the |can't save in background|`+
	`can't rewrite append only file|can't open the append-only file|can't handle rdb format|wrong signature trying to load|`+
	`wrong rdb checksum|bad file format reading|unexpected end of file reading|short read or oom loading|fatal error loading the db|`+
	`!!! warning: short read|!!! truncating the aof|out of memory allocating|`+
	`connecting to master|reconnecting to master|master <-> replica sync|master replied to ping|master mode enabled|master timeout|`+
	`master accepted a partial|master is currently unable to psync|master replication id changed|replicaof |`+
	`non blocking connect for sync|trying a partial resynchronization|successful partial resynchronization|`+
	`partial resynchronization |full resync |unable to partial resync|unable to connect to master|unable to auth to master|`+
	`error condition on socket for sync|error reply to ping from master|timeout connecting to the master|timeout receiving bulk data|`+
	`i/o error trying to sync|connection with master lost|connection with replica |caching the disconnected master|`+
	`discarding previously cached master|before turning into a replica|setting secondary replication id|`+
	`replication backlog |starting bgsave for sync|delay next bgsave|diskless rdb transfer|streamed rdb transfer|`+
	`synchronization with replica|disconnecting timedout replica|failover requested|failover target|`+
	`no cluster configuration found|node configuration loaded|cluster state changed|configepoch |new configepoch|`+
	`ip address for this node updated|address updated for node|fail message received|clear fail state for node|marking node |`+
	`start of election delayed|starting a failover election|failover election won|failover auth |currently unable to failover|`+
	`manual failover |forced failover user request|taking over the master|received replication offset for paused master|`+
	`all master replication stream processed|configuration change detected|sentinel id is|sentinel new configuration saved|`+
	`successfully renamed the temporary aof|psync is not possible|rdb transfer completed|starting to deliver rdb|starting to receive rdb|`+
	`next failover delay|error accepting a client connection|possible security attack detected|=== redis bug report `, "|")

// numberedMessagePattern matches the harmless messages that have a number or an address among their first words.
var numberedMessagePattern = regexp.MustCompile(`^(\d+ changes in \d+ seconds\. saving|replica \S+ asks for synchronization$|` +
	`\d+ of \d+ replicas are in sync|redis [\d.]+ crashed by signal|slow script detected: still in execution after \d+ milliseconds)`)

var redisWords = strings.NewReplacer("valkey", "redis", "primary", "master")

// Log cleans the log of a container that runs the agent with its server, or the backup program.
func (r *Redactor) Log(log string) string {
	var cleaned strings.Builder
	hidden := 0
	countHidden := func() {
		if hidden > 0 {
			fmt.Fprintf(&cleaned, "(lines hidden: %d)\n", hidden)
		}
		hidden = 0
	}
	for line := range strings.Lines(log) {
		if kept, isKept := r.logLine(strings.TrimRight(line, "\r\n")); isKept {
			countHidden()
			cleaned.WriteString(kept + "\n")
		} else {
			hidden++
		}
	}
	countHidden()
	return cleaned.String()
}

func (r *Redactor) logLine(line string) (kept string, isKept bool) {
	if ownLinePattern.MatchString(line) {
		return r.Text(line), true
	}
	parts := serverLinePattern.FindStringSubmatch(line)
	if parts == nil {
		return "", false
	}
	head, message := parts[1], parts[2]
	plain := redisWords.Replace(strings.ToLower(message))
	if sentinelEventPattern.MatchString(plain) || hasAnyPrefix(plain, serverMessages) {
		return head + r.Text(clientDetailsPattern.ReplaceAllString(message, Hidden)), true
	}
	if known := numberedMessagePattern.FindString(plain); known != "" {
		return head + known, true
	}
	if strings.HasPrefix(plain, "client id=") && strings.Contains(plain, "output buffer limits") {
		return head + "Client " + Hidden + " closed for overcoming of output buffer limits", true
	}
	return "", false
}

func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
