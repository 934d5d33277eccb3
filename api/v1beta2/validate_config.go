package v1beta2

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (p *problems) dataSpec(spec *DataSpec) {
	p.redisConfig(specPath.Child("redisConfig"), spec.RedisConfig)
	p.restoreFrom(spec.RestoreFrom)

	path := specPath.Child("acl")
	if spec.ACL.FromSecret() && spec.ACL.FromPVC() {
		p.add(field.Forbidden(path, "set secret or persistentVolumeClaim, not both"))
	}
	if spec.ACL.FromSecret() {
		p.secretVolume(path.Child("secret"), spec.ACL.Secret)
	}
	if spec.ACL.FromPVC() {
		p.reference(path.Child("persistentVolumeClaim"), spec.ACL.PersistentVolumeClaim)
	}
}

func (p *problems) redisConfig(path *field.Path, config *RedisConfig) {
	if config == nil {
		return
	}
	p.configMapName(path.Child("additionalRedisConfig"), config.AdditionalRedisConfig)
	if percent := config.MaxMemoryPercentOfLimit; percent != nil {
		p.between(path.Child("maxMemoryPercentOfLimit"), int64(*percent), 1, 100)
	}
	path = path.Child("dynamicConfig")
	if len(config.DynamicConfig) > maxDynamicConfigItems {
		p.add(field.TooMany(path, len(config.DynamicConfig), maxDynamicConfigItems))
	}
	size := 0
	for i, item := range config.DynamicConfig {
		p.dynamicSetting(path.Index(i), item)
		size += len(item)
	}
	p.byteCount(path, size, MaxConfigBytes)
}

// dynamicSetting accepts "save ", a parameter and a space: that is how Opstree
// users set an empty value.
func (p *problems) dynamicSetting(path *field.Path, item string) {
	if utf8.RuneCountInString(item) > maxDynamicConfigLength {
		p.add(field.TooLong(path, "", maxDynamicConfigLength))
	}
	if p.plainText(path, item) && !strings.Contains(strings.TrimLeft(item, " "), " ") {
		p.invalid(path, field.OmitValueType{}, "must be a parameter, a space and a value, such as 'maxmemory-policy allkeys-lru'")
	}
}

// configMapName leaves the value out of its error, as the usual mistake is to paste a config file here.
func (p *problems) configMapName(path *field.Path, name string) {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		p.invalid(path, field.OmitValueType{}, "must be the name of a ConfigMap, not config text")
	}
}

func (p *problems) sentinelConfig(path *field.Path, config *SentinelConfig) {
	p.sentinelNumber(path.Child("quorum"), config.Quorum)
	p.sentinelNumber(path.Child("parallelSyncs"), config.ParallelSyncs)
	p.sentinelNumber(path.Child("failoverTimeout"), config.FailoverTimeout)
	p.sentinelNumber(path.Child("downAfterMilliseconds"), config.DownAfterMilliseconds)
	p.yesOrNo(path.Child("resolveHostnames"), config.ResolveHostnames)
	p.yesOrNo(path.Child("announceHostnames"), config.AnnounceHostnames)
	p.configMapName(path.Child("additionalSentinelConfig"), config.AdditionalSentinelConfig)
}

func (p *problems) sentinelNumber(path *field.Path, text string) {
	if _, ok := parseSentinelNumber(text); !ok && text != "" {
		p.invalid(path, text, "must be a whole number from 1 to %d, with no unit", maxSentinelNumber)
	}
}

func (p *problems) yesOrNo(path *field.Path, text string) {
	if text != "" && !isYes(text) && !isNo(text) {
		p.invalid(path, text, "must be yes or no")
	}
}

func (p *problems) monitoredGroup(path *field.Path, config *RedisSentinelConfig) {
	if config == nil {
		return
	}
	if config.RedisReplicationName == "" {
		p.add(field.Required(path.Child("redisReplicationName"), "name the RedisReplication to monitor"))
	}
	p.reference(path.Child("redisReplicationName"), config.RedisReplicationName)
	p.groupName(path.Child("masterGroupName"), config.MasterGroupName)
	p.sentinelNumber(path.Child("redisPort"), config.RedisPort)
	p.sentinelConfig(path, &config.SentinelConfig)
}

// groupName refuses what Sentinel cannot pass on: it writes the name unquoted
// into its config file, and into comma-separated hello messages.
func (p *problems) groupName(path *field.Path, name string) {
	if utf8.RuneCountInString(name) > maxGroupName {
		p.add(field.TooLong(path, "", maxGroupName))
	}
	isControlOrSpace := func(char rune) bool { return unicode.In(char, unicode.Cc, unicode.Z) }
	if strings.ContainsAny(name, `"'\,`) || strings.ContainsFunc(name, isControlOrSpace) {
		p.invalid(path, name, "must not hold control characters, spaces, quotes, backslashes or commas")
	}
}

func (p *problems) password(path *field.Path, secret *SecretKey) {
	if secret == nil || (secret.Key == "" && secret.Name == "") {
		return
	}
	if !secret.IsSet() {
		p.add(field.Required(path.Child("name"), "a key needs the name of its Secret; leave both out for no password"))
	}
	p.reference(path.Child("name"), secret.Name)
	if secret.Key != "" {
		p.formatErrors(path.Child("key"), secret.Key, validation.IsConfigMapKey(secret.Key))
	}
}

func (p *problems) tls(path *field.Path, tls *TLSConfig) {
	if tls == nil {
		return
	}
	if tls.Generate {
		if tls.Secret.SecretName != "" {
			p.add(field.Forbidden(path.Child("secret"), "set secret or generate, not both"))
		}
		return
	}
	if tls.Secret.SecretName == "" {
		p.add(field.Required(path.Child("secret", "secretName"), "name the Secret with the certificate, set generate: true, or leave TLS out"))
	}
	p.secretVolume(path.Child("secret"), &tls.Secret)
	p.tlsFile(path.Child("cert"), tls.Cert, tls.Secret.Items)
	p.tlsFile(path.Child("key"), tls.Key, tls.Secret.Items)
	p.tlsFile(path.Child("ca"), tls.CA, tls.Secret.Items)
}

// tlsFile checks the name of a file in the Secret's volume: a key or, where
// items rename the keys, one of their paths.
func (p *problems) tlsFile(path *field.Path, name string, items []corev1.KeyToPath) {
	if name == "" {
		return
	}
	switch {
	case len(items) == 0:
		p.formatErrors(path, name, validation.IsConfigMapKey(name))
	case !slices.ContainsFunc(items, func(item corev1.KeyToPath) bool { return item.Path == name }):
		p.invalid(path, name, "must be the path of one of secret.items")
	}
}

func (p *problems) secretVolume(path *field.Path, source *corev1.SecretVolumeSource) {
	p.reference(path.Child("secretName"), source.SecretName)
	p.fileMode(path.Child("defaultMode"), source.DefaultMode)
	for i, item := range source.Items {
		path := path.Child("items").Index(i)
		p.formatErrors(path.Child("key"), item.Key, validation.IsConfigMapKey(item.Key))
		if p.plainText(path.Child("path"), item.Path) && !filepath.IsLocal(item.Path) {
			p.invalid(path.Child("path"), item.Path, "must be a relative path without '..'")
		}
		p.fileMode(path.Child("mode"), item.Mode)
	}
}

func (p *problems) fileMode(path *field.Path, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		p.invalid(path, *mode, "must be from 0 to 0777 (octal), which is 511")
	}
}
