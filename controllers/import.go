package controllers

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// lagInterval is how often a lag that has changed is written to the status.
const lagInterval = 5 * time.Second

func replicaOf(instance v1beta2.Instance) *v1beta2.ReplicaOf {
	if replication, ok := instance.(*v1beta2.RedisReplication); ok {
		return replication.Spec.ReplicaOf
	}
	return nil
}

// outside returns the address at which the pod's agent relays the outside server.
func (s slot) outside() redis.Address {
	return redis.Address{Host: redis.Nowhere.Host, Port: agentapi.ImportPort(int(s.set.Port))}
}

func (p *pass) importState() (state topology.Import) {
	if replication, ok := p.instance.(*v1beta2.RedisReplication); ok {
		state = topology.Import{Wanted: replication.Spec.ReplicaOf != nil, Begun: replication.Status.ReplicaOf != nil}
	}
	return state
}

// importSource returns the server that the agents are to relay. It stays in their settings until the cutover is done.
func (p *pass) importSource(ctx context.Context, w *workload) (source *agentapi.Source, err error) {
	spec := replicaOf(p.instance)
	switch {
	case w.IsSentinel():
		return nil, nil
	case spec == nil && p.importState().Begun && w.stored != nil:
		return w.stored.Source, nil
	case spec == nil || !p.importState().Begun && p.hasHadPrimary(): // Agents with a source relax their guards.
		return nil, nil
	}
	source = &agentapi.Source{Address: redis.Address{Host: spec.Host, Port: int(spec.Port)}, User: spec.Username}
	if source.Password, err = p.password(ctx, spec.PasswordSecret); err != nil || spec.TLS == nil {
		return source, err
	}
	source.TLS = &agentapi.SourceTLS{ServerName: cmp.Or(spec.TLS.ServerName, spec.Host)}
	if spec.TLS.SecretName == "" {
		return source, nil
	}
	secret, err := p.secret(ctx, spec.TLS.SecretName)
	if err != nil {
		return nil, err
	} else if secret == nil {
		return nil, waiting(v1beta2.ReasonSecretMissing, "Secret %q does not exist", spec.TLS.SecretName)
	}
	source.TLS.CA, source.TLS.Cert, source.TLS.Key = secret.Data["ca.crt"], secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
	return source, nil
}

func (p *pass) hasHadPrimary() bool {
	record := p.instance.(*v1beta2.RedisReplication).Status.Failover
	return record != nil && record.Primary != ""
}

func (p *pass) reportImport(status *v1beta2.RedisReplicationStatus, o observation) {
	if !o.importing {
		status.ReplicaOf = nil
		return
	}
	p.dueIn(lagInterval)
	var now v1beta2.ReplicaOfStatus
	if head := find(o.data, o.plan.Primary); head != nil {
		now = v1beta2.ReplicaOfStatus{LinkUp: head.info.LinkUp && head.info.Follows == head.outside(), LagBytes: head.status.SourceLag}
		if problem := head.status.SourceError; problem != "" && !now.LinkUp {
			p.hinder(waiting(string(topology.Importing), "%s cannot follow the outside server: %s", head.name, problem))
		}
	}
	if before := status.ReplicaOf; before == nil || before.LinkUp != now.LinkUp || time.Since(p.memory.lagReported) >= lagInterval {
		status.ReplicaOf, p.memory.lagReported = &now, time.Now()
	}
}
