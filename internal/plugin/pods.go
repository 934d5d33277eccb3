package plugin

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// instancePod is one ordinal of a StatefulSet. Its object is nil while there is none, or if pods were not read.
type instancePod struct {
	set     *k8sutils.PodSet
	name    string
	ordinal int32
	object  *corev1.Pod
}

// wantedPods lists the pods that the spec asks for.
func (in instance) wantedPods() (pods []instancePod) {
	for i := range in.sets {
		set := &in.sets[i]
		for ordinal := range set.Replicas {
			pods = append(pods, instancePod{set: set, name: v1beta2.PodName(set.Name, ordinal), ordinal: ordinal})
		}
	}
	return pods
}

// readPods returns the pods that the spec asks for, and those that a scale-in has yet to remove. Even with an error,
// wanted has an entry for each of the former.
func (p *plugin) readPods(ctx context.Context, in instance) (wanted, scalingIn []instancePod, err error) {
	bySet := map[string][]*corev1.Pod{}
	for _, set := range in.sets {
		var list corev1.PodList
		if err = p.client.List(ctx, &list, client.MatchingLabels(set.Selector())); err != nil {
			break
		}
		for i := range list.Items {
			bySet[set.Name] = append(bySet[set.Name], &list.Items[i])
		}
	}
	wanted, scalingIn = in.matchPods(bySet)
	return wanted, scalingIn, err
}

// matchPods is readPods for pods that have been read, which are by the name of their StatefulSet.
func (in instance) matchPods(bySet map[string][]*corev1.Pod) (wanted, scalingIn []instancePod) {
	wanted = in.wantedPods()
	for i := range in.sets {
		for _, pod := range bySet[in.sets[i].Name] {
			if at := slices.IndexFunc(wanted, named(pod.Name)); at >= 0 {
				wanted[at].object = pod
			} else {
				scalingIn = append(scalingIn, instancePod{set: &in.sets[i], name: pod.Name, object: pod})
			}
		}
	}
	return wanted, scalingIn
}

func named(name string) func(instancePod) bool {
	return func(s instancePod) bool { return s.name == name }
}

func names(pods []instancePod) (names []string) {
	for _, s := range pods {
		names = append(names, s.name)
	}
	return names
}

func (s instancePod) ready() bool {
	if s.object == nil || s.object.DeletionTimestamp != nil {
		return false
	}
	return slices.ContainsFunc(s.object.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// runsAgent reports whether the pod is running, and was made by this operator.
func (s instancePod) runsAgent() bool {
	return s.object != nil && s.object.Status.Phase == corev1.PodRunning && k8sutils.HasAgent(&s.object.ObjectMeta)
}

func (s instancePod) heldBack() bool { return s.set.HeldBack(s.ordinal) }

func (s instancePod) revision() string {
	if s.object == nil {
		return ""
	}
	return s.object.Annotations[k8sutils.AnnotationRevision]
}
