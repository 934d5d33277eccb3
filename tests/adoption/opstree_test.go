//go:build faults

package adoption

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// This file plays the Opstree operator. It uses none of our builders, so that they cannot hide a difference.

func skipReconcile(resource v1beta2.Instance) string {
	return strings.ToLower(k8sutils.KindOf(resource)) + ".opstreelabs.in/skip-reconcile"
}

// startAsOpstree makes a paused instance, with running pods that hold the preloaded keys.
func startAsOpstree(t *testing.T, s shape) *instance {
	in := newInstance(t, s)
	for _, resource := range in.resources {
		resource.SetAnnotations(map[string]string{skipReconcile(resource): "true"})
		resource.SetFinalizers([]string{"r" + k8sutils.KindOf(resource)[1:] + "Finalizer"})
		must(t, kube.Create(ctx, resource))
		for _, set := range s.oldSets(resource) {
			for _, object := range set.objects() {
				must(t, kube.Create(ctx, object, client.FieldOwner("operator")))
			}
		}
	}
	in.awaitPods()
	switch s.form {
	case standalone:
	case cluster:
		in.wireCluster()
	default:
		in.wireGroup()
	}
	in.preload()
	return in
}

// oldSet is one StatefulSet with its Services.
type oldSet struct {
	shape
	owner           v1beta2.Instance
	set, mode, role string
	embedded        bool
}

func (s shape) oldSets(owner v1beta2.Instance) []oldSet {
	set := func(suffix, mode, role string) oldSet {
		return oldSet{shape: s, owner: owner, set: s.name + suffix, mode: mode, role: cmp.Or(role, mode), embedded: suffix == "-s"}
	}
	switch _, isSentinel := owner.(*v1beta2.RedisSentinel); {
	case isSentinel:
		return []oldSet{set("-sentinel", "sentinel", "")}
	case s.form == standalone:
		return []oldSet{set("", "standalone", "")}
	case s.form == cluster:
		return []oldSet{set("-leader", "cluster", "leader"), set("-follower", "cluster", "follower")}
	case s.form == embeddedSentinels:
		return []oldSet{set("", "replication", ""), set("-s", "sentinel", "")}
	default:
		return []oldSet{set("", "replication", "")}
	}
}

func (o oldSet) fullLabels() map[string]string {
	labels := map[string]string{"app": o.set, "redis_setup_type": o.mode, "role": o.role}
	maps.Copy(labels, o.labels)
	if o.form == cluster && !o.oldSelector {
		labels["cluster"] = o.name
	}
	return labels
}

func (o oldSet) selectorOf(keys ...string) *metav1.LabelSelector {
	labels := o.fullLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return len(keys) > 0 && !slices.Contains(keys, key) })
	return &metav1.LabelSelector{MatchLabels: labels}
}

func (o oldSet) innerMeta(name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: name, Labels: o.fullLabels()}
	if !o.embedded {
		meta.Annotations = map[string]string{"redis.opstreelabs.in": "true", "redis.opstreelabs.instance": o.name}
	}
	return meta
}

func (o oldSet) meta(name string) metav1.ObjectMeta {
	meta := o.innerMeta(name)
	meta.Namespace = namespace
	meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(o.owner, v1beta2.GroupVersion.WithKind(k8sutils.KindOf(o.owner)))}
	return meta
}

func (o oldSet) objects() []client.Object {
	port := corev1.ServicePort{Name: "redis-client", Port: 6379}
	headless := o.set + "-headless"
	if o.embedded {
		port, headless = corev1.ServicePort{Name: "sentinel", Port: 26379}, o.set+"-hl"
	} else if o.mode == "sentinel" {
		port = corev1.ServicePort{Name: "sentinel-client", Port: 26379}
	}
	service := func(name, clusterIP, role string) client.Object {
		spec := corev1.ServiceSpec{Selector: o.fullLabels(), Ports: []corev1.ServicePort{port}, ClusterIP: clusterIP}
		if role != "" {
			spec.Selector["redis-role"] = role
		}
		return &corev1.Service{ObjectMeta: o.meta(name), Spec: spec}
	}
	objects := []client.Object{service(headless, corev1.ClusterIPNone, ""), o.statefulSet(headless)}
	if !o.embedded {
		objects = append(objects, service(o.set, "", ""), service(o.set+"-additional", "", ""))
	}
	if o.mode == "replication" {
		objects = append(objects, service(o.set+"-master", "", "master"), service(o.set+"-replica", "", "slave"), &policyv1.PodDisruptionBudget{
			ObjectMeta: o.meta(o.set + "-replication"),
			Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1)), Selector: o.selectorOf("app", "role")},
		})
	}
	return objects
}

func (o oldSet) statefulSet(headless string) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{ObjectMeta: o.meta(o.set), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(size)), ServiceName: headless, Selector: o.selectorOf("app", "redis_setup_type", "role"),
		Template: corev1.PodTemplateSpec{ObjectMeta: o.innerMeta(""), Spec: o.podSpec()},
	}}
	if o.form == standalone {
		set.Spec.Replicas = new(int32(1))
	}
	if o.oldSelector || o.embedded {
		set.Spec.Selector = o.selectorOf()
	}
	if o.embedded {
		set.Labels = nil
	}
	for _, mount := range o.claimMounts() {
		template := claim()
		template.ObjectMeta = o.innerMeta(mount.Name)
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, template)
	}
	return set
}

func (o oldSet) claimMounts() (mounts []corev1.VolumeMount) {
	if !o.volumes || o.mode == "sentinel" {
		return nil
	}
	if o.form == cluster {
		mounts = append(mounts, corev1.VolumeMount{Name: "node-conf", MountPath: "/node-conf"})
	}
	if o.oldSelector { // As with OPERATOR_STS_PVC_TEMPLATE_NAME.
		return append(mounts, corev1.VolumeMount{Name: "stored", MountPath: "/data"})
	}
	return append(mounts, corev1.VolumeMount{Name: o.set, MountPath: "/data"})
}

func (o oldSet) podSpec() corev1.PodSpec {
	main := corev1.Container{Name: o.set, Image: standIn, Env: o.env(), VolumeMounts: o.claimMounts()}
	command := []string{"redis-server", "/etc/redis/redis.conf"}
	port := intstr.FromInt32(6379)
	if o.mode == "sentinel" {
		command, port = []string{"redis-sentinel", "/etc/redis/sentinel.conf"}, intstr.FromInt32(26379)
	}
	if o.embedded {
		main.Name = "sentinel"
		return corev1.PodSpec{Containers: []corev1.Container{main}}
	}
	main.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: port}}, PeriodSeconds: 1}
	spec := corev1.PodSpec{SecurityContext: podSecurity(), Volumes: []corev1.Volume{{Name: "config"}}}
	if o.initMode {
		config := corev1.VolumeMount{Name: "config", MountPath: "/etc/redis"}
		main.Command, main.VolumeMounts = command, append(main.VolumeMounts, config)
		spec.InitContainers = []corev1.Container{{
			Name: "init-config", Image: standIn, Args: []string{"init"}, Env: main.Env, VolumeMounts: []corev1.VolumeMount{config},
		}}
	}
	spec.Containers = []corev1.Container{main}
	return spec
}

func (o oldSet) env() []corev1.EnvVar {
	secret := &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: password}, Key: password}}
	env := []corev1.EnvVar{{Name: "SETUP_MODE", Value: o.mode}}
	switch {
	case o.embedded:
		return append(env, corev1.EnvVar{Name: "MASTER_PASSWORD", ValueFrom: secret})
	case o.mode == "sentinel":
		env = append(env, corev1.EnvVar{Name: "MASTER_PASSWORD", ValueFrom: secret}, corev1.EnvVar{Name: "MASTER_GROUP_NAME", Value: "myMaster"})
	default:
		env = append(env, corev1.EnvVar{Name: "REDIS_PORT", Value: "6379"}, corev1.EnvVar{Name: "PERSISTENCE_ENABLED", Value: strconv.FormatBool(o.volumes)})
	}
	return append(env, corev1.EnvVar{Name: "REDIS_PASSWORD", ValueFrom: secret})
}

// wireGroup makes pod 1 the primary, so that nothing can pass by assuming pod 0.
func (in *instance) wireGroup() {
	primary := in.servers()[1]
	in.send(primary, "CONFIG", "SET", "repl-diskless-sync-delay", "0")
	for _, name := range in.servers() {
		role := "master"
		if name != primary {
			role = "slave"
			in.send(name, "SLAVEOF", in.ip(primary), "6379")
		}
		in.patch(&corev1.Pod{ObjectMeta: named(name)}, `{"metadata":{"labels":{"redis-role":%q}}}`, role)
	}
	in.awaitLinks(size - 1)
	group := in.target().Group
	for _, name := range in.sentinels() {
		in.send(name, "SENTINEL", "REMOVE", group)
		in.send(name, "SENTINEL", "MONITOR", group, in.ip(primary), "6379", "2")
		in.send(name, "SENTINEL", "SET", group, "auth-pass", password, "down-after-milliseconds", "5000", "failover-timeout", "10000")
	}
}

func (in *instance) wireCluster() {
	leaders, followers := in.servers()[:size], in.servers()[size:]
	for i, name := range in.servers() {
		in.send(name, "CONFIG", "SET", "repl-diskless-sync-delay", "0")
		in.send(name, "CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		for _, earlier := range in.servers()[:i] {
			in.send(name, "CLUSTER", "MEET", in.ip(earlier), "6379")
		}
	}
	for i, name := range leaders {
		in.send(name, "CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*16384/size), strconv.Itoa((i+1)*16384/size-1))
	}
	for i, name := range followers { // No follower has the leader of its own ordinal.
		in.send(name, "CLUSTER", "REPLICATE", in.send(leaders[(i+1)%size], "CLUSTER", "MYID"))
	}
	in.awaitLinks(size)
	eventually(in.t, in.checkCluster)
}

func (in *instance) awaitLinks(want int) {
	in.t.Helper()
	eventually(in.t, func() error {
		linked := 0
		for _, name := range in.servers() {
			if state, err := call(load.InspectServer, in.address(name)); err == nil && state.LinkUp {
				linked++
			}
		}
		if linked != want {
			return fmt.Errorf("%d replicas are linked, not %d", linked, want)
		}
		return nil
	})
}

// release hands the instance to our operator.
func (in *instance) release() {
	for _, resource := range in.resources {
		in.patch(resource, `{"metadata":{"annotations":{%q:null}}}`, skipReconcile(resource))
	}
}
