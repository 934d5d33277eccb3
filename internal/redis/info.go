package redis

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// Info is what INFO says about a data server.
type Info struct {
	RunID   string
	Engine  engine.Engine
	Loading bool
	// ScriptsPassFence means that min-replicas-to-write does not stop the writes of a Lua script, as before Redis 6.2.7.
	ScriptsPassFence bool
	// Mode is "standalone", "cluster" or "sentinel".
	Mode string
	Keys int64
	// Databases counts the keys by database, and is nil if there are none.
	Databases map[int]int64

	IsPrimary bool
	ReplID    string
	Offset    int64
	// PreviousReplID and PreviousEnd say which history ReplID continues, and from which offset.
	PreviousReplID string
	PreviousEnd    int64
	// backlogStart is the offset of the first byte that the server can send again, or 0 if it has no backlog.
	backlogStart int64
	// Replicas leaves out standbys and archivers. HasArchiver means that an archiver is attached.
	Replicas    []Replica
	HasArchiver bool
	// goodReplicas is the server's own count of replicas toward the fence. It is empty unless the fence is on.
	goodReplicas string

	// Follows, LinkUp, Syncing and Priority describe a replica.
	Follows  Address
	LinkUp   bool
	Syncing  bool
	Priority int
	// LinkDownFor is negative if the link has never been up.
	LinkDownFor time.Duration
	// LinkIdleFor is how long a link that is up has carried nothing.
	LinkIdleFor time.Duration

	// Memory is what counts toward MaxMemory, and DataMemory the part of it that the keys take.
	Memory, DataMemory, MaxMemory int64
	EvictionPolicy                string
	// Connections is what counts toward MaxClients: clients, replicas and a Cluster's links.
	Connections, MaxClients int
	// OOMErrors and RejectedConnections count the refusals at either limit.
	OOMErrors, RejectedConnections int64
	// ReadOnlyErrors counts the writes that the server has refused as a replica.
	ReadOnlyErrors int64
	// SnapshotFailed, AOFWriteFailed and AOFRewriteFailed describe the last attempt of each.
	SnapshotFailed, AOFWriteFailed, AOFRewriteFailed bool

	// Changes counts the writes since the last snapshot, which ended at the Unix time LastSave.
	Changes, LastSave int64
	Snapshotting      bool

	AOF          bool
	AOFRewriting bool
	// AOFBaseSize is the size of the AOF after the last start or rewrite.
	AOFBaseSize int64
	AOFSize     int64
}

// Replica is a primary's view of one of its replicas.
type Replica struct {
	Address Address
	Online  bool
	Offset  int64
	// LagSeconds is the age of its last acknowledgement.
	LagSeconds int
}

// ArchiverPort is the port that an archiver announces. It is not a valid port, so that Sentinel ignores the archiver too.
const ArchiverPort = 99999

// ImporterPort is the same for a pod of another instance that imports from this server, or is its standby.
const ImporterPort = 99998

// MaxLagSeconds is timing.MaxLag in the unit of min-replicas-max-lag and of INFO.
const MaxLagSeconds = int(timing.MaxLag / time.Second)

// Acking reports whether the replica counts toward the primary's fence.
func (r Replica) Acking() bool { return r.Online && r.LagSeconds <= MaxLagSeconds }

// Acking returns how many replicas count toward the fence.
func (i Info) Acking() int {
	count := 0
	for _, replica := range i.Replicas {
		if replica.Acking() {
			count++
		}
	}
	return count
}

// Continues reports whether the server's history carries on an earlier one, as after a promotion.
func (i Info) Continues() bool { return strings.Trim(i.PreviousReplID, "0") != "" }

// BacklogHas reports whether the server can send its stream from after an offset, once it has come that far.
func (i Info) BacklogHas(offset int64) bool { return i.backlogStart > 0 && i.backlogStart <= offset+1 }

// HasFence reports whether min-replicas-to-write is in force.
func (i Info) HasFence() bool { return i.goodReplicas != "" }

// Parked reports whether the server is a replica of nobody.
func (i Info) Parked() bool { return !i.IsPrimary && i.Follows == Nowhere }

// Info runs INFO.
func (c *Conn) Info(ctx context.Context) (Info, error) {
	text, err := c.client.Info(ctx).Result()
	if err != nil {
		return Info{}, fmt.Errorf("INFO: %w", err)
	}
	return parseInfo(text)
}

// fields is a reply made of names and values. A number that is absent reads as 0.
type fields map[string]string

func (f fields) int64(name string) int64 {
	value, _ := strconv.ParseInt(f[name], 10, 64)
	return value
}

func (f fields) int(name string) int { return int(f.int64(name)) }

func (f fields) address() Address { return Address{Host: f["ip"], Port: f.int("port")} }

// splitFields parses items that are separated by between, each a name and a value separated by within.
func splitFields(text, between, within string) fields {
	all := make(fields, strings.Count(text, between)+1)
	for item := range strings.SplitSeq(text, between) {
		if name, value, ok := strings.Cut(item, within); ok {
			all[name] = value
		}
	}
	return all
}

var unfencedScriptsPattern = regexp.MustCompile(`^6\.2\.[0-6]$`)

func parseInfo(text string) (Info, error) {
	f := splitFields(text, "\r\n", ":")
	flavor := engine.Redis
	version := f["redis_version"]
	if valkey, ok := f["valkey_version"]; ok {
		flavor = engine.Valkey
		version = valkey
	}
	release, err := engine.Parse(flavor, version)
	if err != nil {
		return Info{}, fmt.Errorf("INFO: %w", err)
	}
	info := Info{
		RunID:          f["run_id"],
		Mode:           cmp.Or(f["redis_mode"], f["server_mode"]),
		Engine:         release,
		Loading:        f["loading"] == "1" || f["async_loading"] == "1",
		IsPrimary:      f["role"] == "master",
		ReplID:         f["master_replid"],
		Offset:         f.int64("master_repl_offset"),
		PreviousReplID: f["master_replid2"],
		PreviousEnd:    f.int64("second_repl_offset") - 1,
		backlogStart:   f.int64("repl_backlog_first_byte_offset"),
		Follows:        Address{Host: f["master_host"], Port: f.int("master_port")},
		LinkUp:         f["master_link_status"] == "up",
		Syncing:        f["master_sync_in_progress"] == "1",
		Priority:       f.int("slave_priority"),
		LinkDownFor:    time.Duration(f.int64("master_link_down_since_seconds")) * time.Second,
		LinkIdleFor:    time.Duration(f.int64("master_last_io_seconds_ago")) * time.Second,
		Memory:         f.int64("used_memory") - f.int64("mem_not_counted_for_evict"),
		DataMemory: max(0, f.int64("used_memory")-f.int64("used_memory_startup")-f.int64("mem_replication_backlog")-
			f.int64("mem_clients_normal")-f.int64("mem_clients_slaves")-f.int64("mem_aof_buffer")),
		MaxMemory:    f.int64("maxmemory"),
		Changes:      f.int64("rdb_changes_since_last_save"),
		Snapshotting: f["rdb_bgsave_in_progress"] == "1",
		LastSave:     f.int64("rdb_last_save_time"),
		AOF:          f["aof_enabled"] == "1",
		AOFSize:      f.int64("aof_current_size"),
		AOFBaseSize:  f.int64("aof_base_size"),
		AOFRewriting: f["aof_rewrite_in_progress"] == "1" || f["aof_rewrite_scheduled"] == "1",
	}
	info.ScriptsPassFence = unfencedScriptsPattern.MatchString(version)
	info.readLimits(f)
	info.readReplicas(f)
	info.readKeyspace(f)
	return info, nil
}

// readReplicas takes the lines slave0, slave1 and so on.
func (i *Info) readReplicas(f fields) {
	for number := range f.int("connected_slaves") {
		line, isListed := f["slave"+strconv.Itoa(number)]
		r := splitFields(line, ",", "=")
		switch address := r.address(); {
		case address.Port == ArchiverPort:
			i.HasArchiver = true
		case isListed && address.Port != ImporterPort:
			i.Replicas = append(i.Replicas, Replica{Address: address, Online: r["state"] == "online", Offset: r.int64("offset"), LagSeconds: r.int("lag")})
		}
	}
}

// readKeyspace takes the lines db0, db1 and so on.
func (i *Info) readKeyspace(f fields) {
	for name, line := range f {
		suffix, isDatabase := strings.CutPrefix(name, "db")
		if !isDatabase || !strings.HasPrefix(line, "keys=") {
			continue
		}
		if i.Databases == nil {
			i.Databases = map[int]int64{}
		}
		number, _ := strconv.Atoi(suffix)
		i.Databases[number] = splitFields(line, ",", "=").int64("keys")
		i.Keys += i.Databases[number]
	}
}

// readLimits takes the fields that say why a server may refuse writes.
func (i *Info) readLimits(f fields) {
	i.EvictionPolicy = f["maxmemory_policy"]
	i.Connections = f.int("connected_clients") + f.int("connected_slaves") + f.int("cluster_connections")
	i.MaxClients = f.int("maxclients")
	i.OOMErrors = splitFields(f["errorstat_OOM"], ",", "=").int64("count")
	i.ReadOnlyErrors = splitFields(f["errorstat_READONLY"], ",", "=").int64("count")
	i.RejectedConnections = f.int64("rejected_connections")
	i.SnapshotFailed = f["rdb_last_bgsave_status"] == "err"
	i.AOFWriteFailed = i.AOF && f["aof_last_write_status"] == "err"
	i.AOFRewriteFailed = i.AOF && f["aof_last_bgrewrite_status"] == "err"
	i.goodReplicas = f["min_slaves_good_slaves"]
}

// TooFewReplicas reports whether a primary with this fence refuses writes, by the server's own count.
func (i Info) TooFewReplicas(fence int) bool {
	good, err := strconv.Atoi(i.goodReplicas)
	return err == nil && good < fence
}
