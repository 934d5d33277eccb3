//go:build bench

package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// This file stands in for the StatefulSet controller, the scheduler and the kubelets.

// simulatedNodes is how many nodes there are. Each has one pod of every group, and a third of the first primaries.
const simulatedNodes = 3

// simulate creates the replication with that number, and returns once its pods run.
func simulate(ctx context.Context, kube client.WithWatch, namespace string, number int) (*simulatedGroup, error) {
	name := fmt.Sprintf("r%d", number)
	if err := kube.Create(ctx, replication(namespace, name)); err != nil {
		return nil, err
	}
	set, err := awaitObject[*appsv1.StatefulSet](ctx, kube, &appsv1.StatefulSetList{}, namespace, name)
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{}
	err = kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1beta2.AgentSecretName(name)}, secret)
	if err != nil {
		return nil, err
	}
	settings, hash, err := k8sutils.ReadSettings(secret)
	if err != nil {
		return nil, err
	}
	g := newSimulatedGroup(name, settings, hash)
	for _, p := range g.pods {
		p.node = (number + p.ordinal) % simulatedNodes
		if err := errors.Join(p.listen(ctx), runPod(ctx, kube, set, p)); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// awaitObject returns the named object once it exists.
func awaitObject[T client.Object](ctx context.Context, kube client.WithWatch, list client.ObjectList, namespace, name string) (object T, err error) {
	fromCache := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	events, err := kube.Watch(ctx, list, fromCache, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: name})
	if err != nil {
		return object, err
	}
	defer events.Stop()
	if event := <-events.ResultChan(); event.Type == watch.Added {
		return event.Object.(T), nil
	}
	return object, fmt.Errorf("the watch for %s ended before it was made", name)
}

// runPod makes a pod that is as large as a real one.
func runPod(ctx context.Context, kube client.Client, set *appsv1.StatefulSet, p *simulatedPod) error {
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.GenerateName = set.Namespace, p.name, set.Name+"-"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	maps.Copy(pod.Labels, map[string]string{
		appsv1.StatefulSetPodNameLabel: p.name, appsv1.PodIndexLabel: fmt.Sprint(p.ordinal), appsv1.StatefulSetRevisionLabel: set.Name + "-5d8f7c9b64",
	})
	pod.Spec.NodeName = fmt.Sprintf("node-%d", p.node)
	if err := kube.Create(ctx, pod); err != nil {
		return err
	}

	now := metav1.Now()
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: p.host, HostIP: "127.0.0.1", StartTime: &now, QOSClass: pod.Status.QOSClass,
		InitContainerStatuses: containerStatuses(pod.Spec.InitContainers, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}),
		ContainerStatuses:     containerStatuses(pod.Spec.Containers, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}),
	}
	for _, passed := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: passed, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	pod.ResourceVersion = ""
	return kube.Status().Update(ctx, pod)
}

func containerStatuses(containers []corev1.Container, state corev1.ContainerState) (statuses []corev1.ContainerStatus) {
	for _, c := range containers {
		status := corev1.ContainerStatus{
			Name: c.Name, Ready: true, State: state, Resources: &c.Resources,
			Image: c.Image, ImageID: c.Image + "@sha256:" + strings.Repeat("0", 64), ContainerID: "containerd://" + rand.Text() + rand.Text(),
		}
		for _, mount := range c.VolumeMounts {
			status.VolumeMounts = append(status.VolumeMounts, corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath})
		}
		statuses = append(statuses, status)
	}
	return statuses
}
