package v1beta2

import (
	"net"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (p *problems) s3(path *field.Path, location *S3Location) {
	if location.Bucket == "" {
		p.add(field.Required(path.Child("bucket"), "name a bucket"))
	}
	p.endpoint(path.Child("endpoint"), location.Endpoint)
	p.plainText(path.Child("bucket"), location.Bucket)
	p.plainText(path.Child("prefix"), location.Prefix)
	p.plainText(path.Child("region"), location.Region)
	p.reference(path.Child("credentialsSecret"), location.CredentialsSecret)
	p.proxy(path.Child("proxy"), location.Proxy)
	oneOf(p, path.Child("addressingStyle"), location.AddressingStyle, S3AddressingPath, S3AddressingVirtualHost)
	oneOf(p, path.Child("serverSideEncryption"), location.ServerSideEncryption, S3EncryptionAES256, S3EncryptionKMS)
	p.plainText(path.Child("kmsKeyID"), location.KMSKeyID)
	if location.KMSKeyID != "" && location.ServerSideEncryption != S3EncryptionKMS {
		p.add(field.Forbidden(path.Child("kmsKeyID"), "needs serverSideEncryption: aws:kms"))
	}
}

// proxy leaves the value out of its error, as a URL can hold a password.
func (p *problems) proxy(path *field.Path, proxy string) {
	hasScheme := strings.HasPrefix(proxy, "http://") || strings.HasPrefix(proxy, "https://")
	isValid := hasScheme && isBareHost(proxy)
	if proxy != "" && !isValid {
		p.invalid(path, field.OmitValueType{}, `must be a scheme and a host with an optional port, such as "http://proxy.example.com:3128", and no user or path`)
	}
}

// isBareHost reports whether an address has nothing but a host, and perhaps a port and an HTTP scheme.
func isBareHost(address string) bool {
	host := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(address, "http://"), "https://"), "/")
	parsed, err := url.Parse("https://" + host)
	return err == nil && parsed.Host == host && parsed.Hostname() != ""
}

// endpoint leaves the value out of its error, as a URL can hold a password.
func (p *problems) endpoint(path *field.Path, endpoint string) {
	if endpoint != "" && !isBareHost(endpoint) {
		p.invalid(path, field.OmitValueType{}, `must be a host with an optional scheme and port, such as "https://s3.example.com:9000", and no user or path`)
	}
}

func (p *problems) restoreFrom(source *RestoreSource) {
	if source != nil {
		p.restoreSource(specPath.Child("restoreFrom"), source)
	}
}

func (p *problems) restoreSource(path *field.Path, source *RestoreSource) {
	if countTrue(source.BackupName != "", source.ScheduleName != "", source.S3 != nil) != 1 {
		p.add(field.Forbidden(path, "set one of backupName, scheduleName and s3"))
	}
	p.reference(path.Child("backupName"), source.BackupName)
	p.reference(path.Child("scheduleName"), source.ScheduleName)
	if source.S3 != nil {
		p.s3(path.Child("s3"), source.S3)
	}
	if moment, err := source.ParseTime(); err != nil || (source.Time != "" && moment.IsZero()) {
		p.invalid(path.Child("time"), source.Time, `must be in RFC 3339 with a zone, such as "2027-03-01T14:05:00Z" or "2027-03-01T15:05:00+01:00"`)
	}
	switch {
	case source.Time != "" && source.BeforeLastFlush:
		p.add(field.Forbidden(path, "set time or beforeLastFlush, not both"))
	case source.BackupName != "" && source.NamesMoment():
		p.add(field.Forbidden(path, "a backup holds one moment: time and beforeLastFlush need scheduleName or s3"))
	case source.ScheduleName != "" && !source.NamesMoment():
		p.add(field.Required(path.Child("time"), "scheduleName needs time or beforeLastFlush. The schedule's status.recoverable lists the times"))
	}
}

func (p *problems) replicaOf(spec *RedisReplicationSpec) {
	source, path := spec.ReplicaOf, specPath.Child("replicaOf")
	if source == nil {
		return
	}
	if spec.RestoreFrom != nil {
		p.add(field.Forbidden(path, "cannot be combined with restoreFrom: the import would replace the restored data"))
	}
	name := strings.ToLower(strings.TrimSuffix(source.Host, "."))
	if net.ParseIP(source.Host) == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
		p.invalid(path.Child("host"), field.OmitValueType{}, "must be a DNS name or an IP address, with no scheme, user or port")
	}
	p.between(path.Child("port"), int64(source.Port), 1, maxPort)
	p.plainText(path.Child("username"), source.Username)
	p.byteCount(path.Child("username"), len(source.Username), maxSourceNameBytes)
	p.password(path.Child("passwordSecret"), source.PasswordSecret)
	if secret := source.PasswordSecret; secret != nil && (secret.Generate || secret.RotationOverlap != nil) {
		p.add(field.Forbidden(path.Child("passwordSecret"), "takes only name and key: the password is the outside server's"))
	}
	if source.TLS != nil {
		p.reference(path.Child("tls", "secretName"), source.TLS.SecretName)
		p.byteCount(path.Child("tls", "serverName"), len(source.TLS.ServerName), maxSourceNameBytes)
	}
}
