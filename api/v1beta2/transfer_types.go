package v1beta2

import (
	"strings"
	"time"
)

// S3AddressingStyle says where in a URL the bucket's name goes.
// +kubebuilder:validation:Enum=Path;VirtualHost
type S3AddressingStyle string

// The addressing styles.
const (
	S3AddressingPath        S3AddressingStyle = "Path"
	S3AddressingVirtualHost S3AddressingStyle = "VirtualHost"
)

// S3Encryption is a value of the header x-amz-server-side-encryption.
// +kubebuilder:validation:Enum=AES256;"aws:kms"
type S3Encryption string

// The kinds of server-side encryption.
const (
	S3EncryptionAES256 S3Encryption = "AES256"
	S3EncryptionKMS    S3Encryption = "aws:kms"
)

// S3Location is a folder in an S3-compatible store.
type S3Location struct {
	// URL of the store, such as "http://seaweedfs.storage:8333". Without a scheme it is
	// reached by HTTPS. Defaults to AWS.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// An existing bucket.
	// +kubebuilder:validation:MinLength=1
	// +required
	Bucket string `json:"bucket"`

	// The folder within the bucket.
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// Region of the bucket. If empty, the store is asked.
	// +optional
	Region string `json:"region,omitempty"`

	// Name of a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
	// AWS_SESSION_TOKEN if those are temporary, and ca.crt if the store has a private CA.
	// Without it, the pod's cloud identity is used, but only for AWS S3 over HTTPS unless
	// usePodIdentity is set.
	// +optional
	CredentialsSecret string `json:"credentialsSecret,omitempty"`

	// Sends the pod's cloud identity to an endpoint that is not AWS S3, such as a proxy.
	// credentialsSecret takes precedence.
	// +optional
	UsePodIdentity bool `json:"usePodIdentity,omitempty"`

	// Path puts the bucket into the URL's path, and VirtualHost before the endpoint's host
	// name. The default is VirtualHost for AWS, Google and Alibaba, and otherwise Path.
	// +optional
	AddressingStyle S3AddressingStyle `json:"addressingStyle,omitempty"`

	// URL of an HTTP proxy through which to reach the store, such as "http://proxy.egress:3128".
	// +optional
	Proxy string `json:"proxy,omitempty"`

	// Asks the store to encrypt a backup: AES256 with its own keys, or aws:kms. If empty,
	// the bucket's default applies. A restore needs neither.
	// +optional
	ServerSideEncryption S3Encryption `json:"serverSideEncryption,omitempty"`

	// The ID or ARN of the key for aws:kms. Defaults to the store's own.
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// RestoreSource names a backup, or a moment of a continuous archive.
// +kubebuilder:validation:XValidation:rule="[has(self.backupName) && size(self.backupName) > 0, has(self.scheduleName) && size(self.scheduleName) > 0, has(self.s3)].exists_one(isSet, isSet)",message="set one of backupName, scheduleName and s3"
type RestoreSource struct {
	// A RedisBackup in this namespace.
	// +optional
	BackupName string `json:"backupName,omitempty"`

	// A continuous RedisBackupSchedule in this namespace. It needs time or beforeLastFlush.
	// +optional
	ScheduleName string `json:"scheduleName,omitempty"`

	// The folder of a backup, for when its RedisBackup is gone. A folder above it will
	// do if it holds only that one. With time or beforeLastFlush, the folder of an
	// archive: PREFIX/NAMESPACE/_archive/SCHEDULE.
	// +optional
	S3 *S3Location `json:"s3,omitempty"`

	// The moment to restore from an archive, in RFC 3339 with a zone, such as
	// "2027-03-01T14:05:00Z" or "2027-03-01T15:05:00.250+01:00".
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Time string `json:"time,omitempty"`

	// Restores the moment just before the last FLUSHALL or FLUSHDB in the archive.
	// +optional
	BeforeLastFlush bool `json:"beforeLastFlush,omitempty"`
}

// NamesMoment reports whether the source is a moment of an archive, and not a backup.
func (s *RestoreSource) NamesMoment() bool { return s.Time != "" || s.BeforeLastFlush }

// ParseTime returns the time field, or the zero time if it is empty. RFC 3339 allows lower case, and a space for the T.
func (s *RestoreSource) ParseTime() (time.Time, error) {
	if s.Time == "" {
		return time.Time{}, nil
	}
	return time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(s.Time)), " ", "T", 1))
}

// String names the source, for messages.
func (s *RestoreSource) String() string {
	place := KindRedisBackup + " " + s.BackupName
	if s.S3 != nil {
		place = "s3://" + s.S3.Bucket + "/" + s.S3.Prefix
	} else if s.ScheduleName != "" {
		place = KindRedisBackupSchedule + " " + s.ScheduleName
	}
	switch {
	case s.BeforeLastFlush:
		return place + " before the last flush"
	case s.Time != "":
		return place + " at " + strings.TrimSpace(s.Time)
	default:
		return place
	}
}

// RestoreStatus is how far a restore has come.
type RestoreStatus struct {
	// The backup that spec.restoreFrom named.
	// +optional
	Source string `json:"source,omitempty"`

	// Whether the restore is over. It never runs again.
	// +optional
	Done bool `json:"done,omitempty"`

	// How many shards the backup has, once that is known.
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// The pods that kept the data on their volumes instead.
	// +optional
	Skipped []string `json:"skipped,omitempty"`
}

// Pending reports whether a restore has begun and is not over. It accepts nil.
func (s *RestoreStatus) Pending() bool { return s != nil && !s.Done }

// ReplicaOf names a Redis outside the instance.
type ReplicaOf struct {
	// DNS name or IP address.
	// +kubebuilder:validation:MinLength=1
	// +required
	Host string `json:"host"`

	// Port of that server.
	// +kubebuilder:default=6379
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// The user to log in as, if not the default one. It needs +psync +replconf +ping +info.
	// +optional
	Username string `json:"username,omitempty"`

	// That user's password.
	// +optional
	PasswordSecret *SecretKey `json:"passwordSecret,omitempty"`

	// Connects with TLS. Give an empty object for a certificate from a public CA.
	// +optional
	TLS *ReplicaOfTLS `json:"tls,omitempty"`

	// Makes the instance the standby of another site's RedisReplication. An instance
	// with data is demoted first, and a standby is promoted only with promotionToken or by force.
	// +optional
	Standby bool `json:"standby,omitempty"`
}

// ReplicaOfTLS says how to verify an outside Redis.
type ReplicaOfTLS struct {
	// A Secret with the CA in "ca.crt" and, if the server asks for one, a client
	// certificate in "tls.crt" and "tls.key".
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// The name that the certificate must have. Defaults to the host.
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// ReplicaOfStatus describes a running import.
type ReplicaOfStatus struct {
	// Whether the first sync is over and the outside server's writes are arriving.
	// +required
	LinkUp bool `json:"linkUp"`

	// How many bytes of its replication stream have not arrived, while that is known.
	// +optional
	LagBytes *int64 `json:"lagBytes,omitempty"`

	// Whether the instance is a standby, and so needs a token to be promoted.
	// +optional
	Standby bool `json:"standby,omitempty"`

	// Set once this site has been demoted, until it follows the new primary. It is
	// the other site's spec.promotionToken.
	// +optional
	DemotionToken string `json:"demotionToken,omitempty"`
}
