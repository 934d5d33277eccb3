package plugin

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/plugin/redact"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// This file reads the Kubernetes objects of a bundle, with one request for each kind. It never reads a Secret.

var (
	kindPod        = corev1.SchemeGroupVersion.WithKind("Pod")
	kindDeployment = appsv1.SchemeGroupVersion.WithKind("Deployment")
)

// bundledKinds has each owner before what it owns.
var bundledKinds = []schema.GroupVersionKind{
	v1beta2.GroupVersion.WithKind(v1beta2.KindRedisUser),
	v1beta2.GroupVersion.WithKind(v1beta2.KindRedisBackupSchedule),
	v1beta2.GroupVersion.WithKind(v1beta2.KindRedisBackup),
	v1beta2.GroupVersion.WithKind(v1beta2.KindRedisRestore),
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	kindDeployment,
	appsv1.SchemeGroupVersion.WithKind("ReplicaSet"),
	batchv1.SchemeGroupVersion.WithKind("Job"),
	kindPod,
	corev1.SchemeGroupVersion.WithKind("Service"),
	discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"),
	corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"),
	policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"),
}

// objectSet holds objects as they were read, so none may be written out without the redactor.
type objectSet struct {
	objects []bundledObject
	// configs are the config files in the instances' ConfigMaps, by the name of the ConfigMap.
	configs map[string]string
	// podsUnknown and backupsUnknown mean that those could not be listed.
	podsUnknown, backupsUnknown bool
}

type bundledObject struct {
	kind    schema.GroupVersionKind
	typed   client.Object
	decoded map[string]any
}

func (c *collector) include(set *objectSet, kind schema.GroupVersionKind, object client.Object) {
	object.GetObjectKind().SetGroupVersionKind(kind)
	object.SetManagedFields(nil)
	decoded, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	c.noteMissing(kind.Kind+" "+object.GetName(), err)
	set.objects = append(set.objects, bundledObject{kind: kind, typed: object, decoded: decoded})
}

// readObjects returns the instances, with the operator's defaults, and all that belongs to them.
func (c *collector) readObjects(ctx context.Context) *objectSet {
	listed, failures := make([][]client.Object, len(bundledKinds)), make([]error, len(bundledKinds))
	var listing sync.WaitGroup
	for i, kind := range bundledKinds {
		var options []client.ListOption
		if kind.Group != v1beta2.GroupVersion.Group {
			options = append(options, client.HasLabels{v1beta2.LabelSetupType})
		}
		listing.Go(func() { listed[i], failures[i] = listKind(ctx, c.plugin.client, kind, options...) })
	}
	set := &objectSet{configs: c.readConfigs(ctx)}
	listing.Wait()

	owners := ownersOf(c.instances)
	for _, in := range c.instances {
		c.include(set, v1beta2.GroupVersion.WithKind(in.kind()), in.Instance)
	}
	for i, kind := range bundledKinds {
		if c.noteMissing("The list of kind "+kind.Kind, failures[i]); failures[i] != nil {
			set.podsUnknown = set.podsUnknown || kind == kindPod
			set.backupsUnknown = set.backupsUnknown || strings.HasPrefix(kind.Kind, v1beta2.KindRedisBackup)
		}
		for _, object := range listed[i] {
			if !c.isForOne || owners.own(object) {
				owners.uids.Insert(object.GetUID())
				c.include(set, kind, object)
			}
		}
	}
	return set
}

// owners tells the objects of some instances from the others in their namespace.
type owners struct {
	instances    sets.Set[v1beta2.BackupSource]
	statefulSets sets.Set[string]
	uids         sets.Set[types.UID]
}

func ownersOf(instances []instance) owners {
	o := owners{instances: sets.New[v1beta2.BackupSource](), statefulSets: sets.New[string](), uids: sets.New[types.UID]()}
	for _, in := range instances {
		o.instances.Insert(v1beta2.BackupSource{Kind: in.kind(), Name: in.GetName()})
		o.uids.Insert(in.GetUID())
		for _, set := range in.sets {
			o.statefulSets.Insert(set.Name)
		}
	}
	return o
}

func (o owners) own(object client.Object) bool {
	switch resource := object.(type) {
	case *v1beta2.RedisUser:
		return o.instances.Has(v1beta2.BackupSource(resource.Spec.Instance))
	case *v1beta2.RedisBackupSchedule:
		return o.instances.Has(resource.Spec.Source)
	case *v1beta2.RedisBackup:
		return o.instances.Has(resource.Spec.Source)
	case *v1beta2.RedisRestore:
		return o.instances.Has(resource.Spec.Target)
	}
	hasOwner := slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return o.uids.Has(owner.UID) })
	return hasOwner || o.statefulSets.Has(object.GetLabels()[v1beta2.LabelApp])
}

func (c *collector) readConfigs(ctx context.Context) map[string]string {
	keys := map[string]string{}
	for _, in := range c.instances {
		for _, set := range in.sets {
			for _, name := range set.ConfigMapNames() {
				// Config text in the place of the name must not get into a file's name, or into an error.
				if len(validation.IsDNS1123Subdomain(name)) == 0 {
					keys[name] = set.ConfigKey()
				}
			}
		}
	}
	configs := map[string]string{}
	for name, key := range keys {
		var configMap corev1.ConfigMap
		if err := c.plugin.client.Get(ctx, client.ObjectKey{Name: name}, &configMap); err != nil {
			c.noteMissing("ConfigMap "+name, err)
		} else {
			configs[name] = configMap.Data[key]
		}
	}
	return configs
}

// readOperator returns the operator's Deployment and pods.
func (c *collector) readOperator(ctx context.Context) *objectSet {
	set, namespace := &objectSet{}, c.options.operatorNamespace
	for _, kind := range []schema.GroupVersionKind{kindDeployment, kindPod} {
		objects, err := listKind(ctx, c.plugin.allNamespaces, kind, client.InNamespace(namespace), client.MatchingLabels(k8sutils.OperatorLabels))
		if err == nil && len(objects) == 0 {
			err = fmt.Errorf("namespace %s has none; give --operator-namespace", namespace)
		}
		c.noteMissing("The operator's "+kind.Kind, err)
		for _, object := range objects {
			c.include(set, kind, object)
		}
	}
	return set
}

// decoded returns the objects and the config files in the form that the redactor learns from.
func (s *objectSet) decoded() (decoded []map[string]any) {
	for _, object := range s.objects {
		decoded = append(decoded, object.decoded)
	}
	for _, text := range s.configs {
		decoded = append(decoded, redact.ConfigObject(text))
	}
	return decoded
}

func allOf[T client.Object](s *objectSet) (found []T) {
	for _, object := range s.objects {
		if typed, isOfType := object.typed.(T); isOfType {
			found = append(found, typed)
		}
	}
	return found
}

// podsByInstance returns the pods of each instance, in the order of the instances.
func (s *objectSet) podsByInstance(instances []instance) [][]instancePod {
	bySet := map[string][]*corev1.Pod{}
	for _, pod := range allOf[*corev1.Pod](s) {
		set := pod.Labels[v1beta2.LabelApp]
		bySet[set] = append(bySet[set], pod)
	}
	pods := make([][]instancePod, len(instances))
	for i, in := range instances {
		wanted, scalingIn := in.matchPods(bySet)
		pods[i] = slices.Concat(wanted, scalingIn)
	}
	return pods
}

// addObjects writes a file for each kind, and one for each config file.
func (c *collector) addObjects(folder string, set *objectSet) {
	documents := map[string][]string{}
	for _, object := range set.objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.kind)
		if object.kind.Kind == v1beta2.KindRedis {
			resource.Resource = "redis"
		}
		documents[resource.Resource] = append(documents[resource.Resource], c.redactedYAML(object.decoded))
	}
	for _, resource := range slices.Sorted(maps.Keys(documents)) {
		c.add(path.Join(folder, resource+".yaml"), strings.Join(documents[resource], "---\n"))
	}
	for name, text := range set.configs {
		c.add(path.Join("config", name+".conf"), c.redactor.Config(text))
	}
}

func (c *collector) redactedYAML(decoded map[string]any) string {
	content, err := yaml.Marshal(c.redactor.Object(decoded))
	c.noteMissing("An object", err)
	return string(content)
}
