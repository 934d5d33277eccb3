package controllers

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// design works out the settings and the StatefulSets that the spec asks for, and writes nothing. A *hindrance says why
// the spec cannot be applied.
func (p *pass) design(ctx context.Context) error {
	if errs := p.instance.Validate(); len(errs) > 0 {
		return stalled(v1beta2.ReasonInvalidSpec, "%v", errs.ToAggregate())
	}
	for _, w := range p.workloads {
		if h := w.refuseChange(); h != nil {
			return h
		}
		if strings.Contains(w.ConfigKey(), "/") {
			return stalled(v1beta2.ReasonInvalidConfig, "spec.env: %s must name a file in %s by a plain value. Move the settings "+
				"into the ConfigMap of the additional config.", v1beta2.EnvExternalConfig, v1beta2.MountExternalConfig)
		}
		inputs, err := p.inputs(ctx, w)
		if err != nil {
			return err
		}
		settings, err := w.Settings(inputs)
		if err != nil {
			return stalled(v1beta2.ReasonInvalidConfig, "%v", err)
		}
		w.wanted, w.desired = &settings, w.StatefulSet(settings)
		if err := p.designRestore(ctx, w); err != nil {
			return err
		}
		p.noteOmissions(w)
	}
	return nil
}

// refuseChange names a change that running pods cannot be rolled through.
func (w *workload) refuseChange() *hindrance {
	if w.live == nil {
		return nil
	}
	hadTLS := k8sutils.TLSOf(&w.live.Spec.Template.Spec) != nil
	data, nodeConf := claimTemplatesOf(w.live)
	switch {
	// The Opstree operator gives embedded Sentinels no TLS, and so they cannot have been working.
	case hadTLS != (w.TLS != nil) && (!w.Embedded || !w.foreign()):
		return stalled(v1beta2.ReasonInvalidSpec, "spec.TLS cannot be added or removed while the instance runs, as old and new "+
			"pods could not talk to each other. Revert it; or delete the resource, keeping its volumes, and apply it again.")
	case (data != "") != w.Durable || nodeConf != (w.NodeConf != nil):
		return stalled(v1beta2.ReasonInvalidSpec, "A volume claim template cannot be added to or removed from spec.storage while the "+
			"instance runs. Make the spec match StatefulSet %s, and copy the data to a new instance.", w.Name)
	case w.livePort() != w.Port:
		return stalled(v1beta2.ReasonInvalidSpec, "spec.port cannot change while the instance runs. Set it back to %d; or delete "+
			"the resource, keeping its volumes, and apply it again.", w.livePort())
	}
	return nil
}

func (p *pass) noteOmissions(w *workload) {
	if w.Unexposed(*w.wanted) {
		p.omit(w.Name + " has no password, so it gets no NodePort, LoadBalancer or host port: set redisSecret, or the annotation " +
			v1beta2.AnnotationAllowUnauthenticated + `: "true".`)
	}
	if w.KubernetesConfig.RedisSecret.IsSet() && w.wanted.Users.Has(redisconf.DefaultUser) {
		p.omit("The ACL file declares the default user, so that line sets its password and redisSecret does not.")
	}
}

func (p *pass) inputs(ctx context.Context, w *workload) (inputs k8sutils.Inputs, err error) {
	if w.tlsProblem != nil {
		return inputs, w.tlsProblem
	}
	if inputs.Password, err = p.password(ctx, w.KubernetesConfig.RedisSecret); err != nil {
		return inputs, err
	}
	if w.ACL.FromSecret() {
		content, err := p.secretFile(ctx, *w.ACL.Secret, "user.acl")
		if err != nil {
			return inputs, err
		}
		inputs.ACLFile = string(content)
	}
	inputs.ConfigFiles = map[string]string{}
	for _, name := range w.ConfigMapNames() {
		if inputs.ConfigFiles[name], err = p.configFile(ctx, name, w.ConfigKey()); err != nil {
			return inputs, err
		}
	}
	if inputs.Source, err = p.importSource(ctx, w); err != nil {
		return inputs, err
	}
	if inputs.NodePorts, err = p.nodePorts(ctx, w); err != nil {
		return inputs, err
	}
	inputs.Lone = len(p.dataSlots()) == 1
	inputs.ByHostname = w.Watch.ByHostname()
	if sentinels := p.sentinelSets(); !w.IsSentinel() && len(sentinels) > 0 {
		inputs.ByHostname = !slices.ContainsFunc(sentinels, func(s *workload) bool { return !s.Watch.ByHostname() })
	}
	inputs.Credentials, err = p.credentials(ctx, w)
	return inputs, err
}

// sentinelSets returns the Sentinels that monitor a replication, embedded or not.
func (p *pass) sentinelSets() []*workload {
	return slices.DeleteFunc(slices.Concat(p.workloads[1:], p.watchers), func(w *workload) bool { return !w.IsSentinel() })
}

func (p *pass) secretFile(ctx context.Context, volume corev1.SecretVolumeSource, path string) ([]byte, error) {
	secret, err := p.secret(ctx, volume.SecretName)
	if err != nil {
		return nil, err
	}
	if secret == nil {
		return nil, waiting(v1beta2.ReasonSecretMissing, "Secret %q does not exist", volume.SecretName)
	}
	content := projected(secret, volume, path)
	if _, exists := secret.Data[path]; content == nil && !exists {
		return nil, waiting(v1beta2.ReasonSecretMissing, "Secret %q has no key %q", volume.SecretName, path)
	}
	return content, nil
}

func (p *pass) configFile(ctx context.Context, name, key string) (string, error) {
	configMap, err := p.configMap(ctx, name)
	if err != nil {
		return "", err
	}
	if configMap == nil {
		return "", waiting(v1beta2.ReasonConfigMapMissing, "ConfigMap %q does not exist", name)
	}
	if content, ok := configMap.BinaryData[key]; ok {
		return string(content), nil
	}
	content, ok := configMap.Data[key]
	if !ok {
		return "", waiting(v1beta2.ReasonConfigMapMissing, "ConfigMap %q has no key %q", name, key)
	}
	return content, nil
}

// credentials returns the set's own, which are made once. Sentinels use those of their replication among themselves
// and toward its servers.
func (p *pass) credentials(ctx context.Context, w *workload) (agentapi.Credentials, error) {
	if w != p.workloads[0] {
		return p.workloads[0].wanted.Credentials, nil
	}
	var replication *workload
	if w.Watch != nil {
		var err error
		if replication, err = p.loadReplication(ctx, w); err != nil {
			return agentapi.Credentials{}, err
		}
	}
	if w.stored == nil { // The cache may not have the Secret yet, and new credentials would lock us out of the pods.
		secret := &corev1.Secret{}
		if err := p.uncached.Get(ctx, p.keyOf(v1beta2.AgentSecretName(w.Name)), secret); client.IgnoreNotFound(err) != nil {
			return agentapi.Credentials{}, err
		}
		if mayManage(secret, w.Owner) {
			w.takeSettings(secret)
		}
	}
	credentials := agentapi.Credentials{Agent: rand.Text(), Operator: rand.Text(), Replication: rand.Text(), Sentinel: rand.Text(), Exporter: rand.Text()}
	if w.stored != nil {
		credentials = w.stored.Credentials
	}
	if replication == nil {
		return credentials, nil
	}
	credentials.Sentinel = replication.stored.Credentials.Sentinel
	if (replication.TLS != nil) != (w.TLS != nil) {
		return credentials, stalled(v1beta2.ReasonInvalidSpec, "spec.TLS must be set on both this resource and RedisReplication %q, or on neither", replication.Name)
	}
	return credentials, nil
}
