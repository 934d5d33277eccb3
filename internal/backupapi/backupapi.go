// Package backupapi is the contract between the operator and the backup program: what a container is told, and what it
// reports. It keeps the S3 library out of the operator.
package backupapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// The program's commands.
const (
	Save    = "save"
	Restore = "restore"
	Delete  = "delete"
	// Find reports on a backup that is already stored.
	Find = "find"
	// Send passes the data to restore on to the agents of a running instance.
	Send = "send"
	// Archive copies the replication stream until it is stopped.
	Archive = "archive"
	// Verify loads a stored backup in throwaway servers. It runs in their image, into which Install has copied the program.
	Verify  = "verify"
	Install = "install"
)

// VerifyDir has room for one shard of the backup that is being verified.
const VerifyDir = "/verify"

// The variables that the program reads. EnvRequest holds a Request as JSON.
const (
	EnvRequest      = "REDIS_BACKUP_REQUEST"
	EnvCA           = "REDIS_BACKUP_CA"
	EnvAccessKey    = "AWS_ACCESS_KEY_ID"
	EnvSecretKey    = "AWS_SECRET_ACCESS_KEY"
	EnvSessionToken = "AWS_SESSION_TOKEN"
)

// The values of a Store's AddressingStyle and Encryption, which are those of the API.
const (
	AddressingPath        = "Path"
	AddressingVirtualHost = "VirtualHost"
	EncryptionS3          = "AES256"
	EncryptionKMS         = "aws:kms"
)

const (
	// ProgressPort is where a running backup answers with its Report so far, and an archiver with its ArchiveReport.
	ProgressPort = 9380
	// ExitPermanent is the exit code of a failure that another attempt would meet too.
	ExitPermanent = 3
)

// Request is what a container is to work on.
type Request struct {
	Store Store `json:"store"`
	// Source belongs to Save and Archive, and Target to Restore and Send.
	Source Source `json:"source,omitzero"`
	Target Target `json:"target,omitzero"`
}

// Store is a folder in an S3-compatible store. A restore gets the zero value if its backup is not available.
type Store struct {
	Endpoint string `json:"endpoint,omitempty"`
	Region   string `json:"region,omitempty"`
	Bucket   string `json:"bucket"`
	Folder   string `json:"folder,omitempty"`
	// Secret names where the keys come from. If it is empty, the pod's identity is used for AWS S3.
	Secret string `json:"secret,omitempty"`
	// UsePodIdentity allows that identity for any endpoint.
	UsePodIdentity bool `json:"usePodIdentity,omitempty"`

	AddressingStyle string `json:"addressingStyle,omitempty"`
	Proxy           string `json:"proxy,omitempty"`
	Encryption      string `json:"encryption,omitempty"`
	KMSKeyID        string `json:"kmsKeyID,omitempty"`
}

func (s Store) String() string { return "s3://" + s.Bucket + "/" + s.Folder }

// Source is the instance to back up.
type Source struct {
	// Services resolve to all of its servers.
	Services []string           `json:"services"`
	Port     int                `json:"port"`
	Cluster  bool               `json:"cluster,omitempty"`
	TLS      *agentapi.TLSFiles `json:"tls,omitempty"`
	// Dataset is the identity of its data when the Job was made, if that was known.
	Dataset string `json:"dataset,omitempty"`
	// Instance names it, as KIND/NAME.
	Instance string `json:"instance,omitempty"`
}

// Target is the instance to restore into.
type Target struct {
	// UID tells a volume that this instance has restored from one that an earlier namesake left.
	UID     string `json:"uid"`
	Cluster bool   `json:"cluster,omitempty"`
	// NodeDir holds nodes.conf, if the data directory does not.
	NodeDir string `json:"nodeDir,omitempty"`
	// Moment is set if the Store is an archive.
	Moment Moment `json:"moment,omitzero"`

	// RestoreID and Pods belong to Send, whose UID is that of the RedisRestore. Each shard goes to the pod of its number.
	RestoreID string `json:"restoreID,omitempty"`
	Pods      []Pod  `json:"pods,omitempty"`
}

// Pod is one that can be sent a shard.
type Pod struct {
	Name   string        `json:"name"`
	Server redis.Address `json:"server"`
}

// Report is the termination message of a container that succeeded. That of one that failed is plain text.
type Report struct {
	Shards     int32         `json:"shards,omitempty"`
	ShardsDone int32         `json:"shardsDone,omitempty"`
	Bytes      int64         `json:"bytes,omitempty"`
	Keys       int64         `json:"keys,omitempty"`
	Engine     string        `json:"engine,omitempty"`
	Duration   time.Duration `json:"duration,omitempty"`

	// Keyspaces counts keys by "SHARD/DATABASE".
	Keyspaces map[string]int64 `json:"keyspaces,omitempty"`

	// Flaw is what Verify has found wrong with the backup.
	Flaw string `json:"flaw,omitempty"`
	// Listed is how many lines List has printed.
	Listed int `json:"listed,omitempty"`

	// Found is set if the backup was in the store before this container ran.
	Found *Found `json:"found,omitempty"`

	// RestoredFrom names the backup whose data is on the volume. Skipped means the volume held other data, and was
	// left alone. A pod that has no shard to restore reports neither.
	RestoredFrom string `json:"restoredFrom,omitempty"`
	Skipped      bool   `json:"skipped,omitempty"`
}

// Found says where and when a stored backup was taken.
type Found struct {
	Folder    string    `json:"folder"`
	Dataset   string    `json:"dataset,omitempty"`
	Started   time.Time `json:"started"`
	Completed time.Time `json:"completed"`
}

// ParseReport reads a termination message.
func ParseReport(message string) (report Report, err error) {
	err = json.Unmarshal([]byte(message), &report)
	return report, err
}

// FailureCause says why a container of the backup program failed, from the fields of its terminated state. The message
// is the program's own only if the program chose to exit.
func FailureCause(exitCode int32, reason, message string) string {
	if exitCode == 1 || exitCode == ExitPermanent {
		return strings.TrimSpace(message)
	}
	return fmt.Sprintf("its container was ended (%s, code %d)", reason, exitCode)
}

const maxReportBytes = 64 << 10

var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 500 * time.Millisecond}

// Progress asks the backup that runs at host how far it has come.
func Progress(ctx context.Context, host string) (Report, error) { return fetch[Report](ctx, host) }

func fetch[T Report | ArchiveReport](ctx context.Context, host string) (report T, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+redis.Address{Host: host, Port: ProgressPort}.String(), nil)
	if err != nil {
		return report, err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return report, err
	}
	defer func() { _ = response.Body.Close() }()
	err = json.NewDecoder(io.LimitReader(response.Body, maxReportBytes)).Decode(&report)
	return report, err
}
