//go:build faults

package faults

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// writerPod is the name of a pod that runs the writer program.
type writerPod string

const (
	clients writerPod = "writer"
	// cutOffClients run on the victim node during partitions.
	cutOffClients writerPod = "cut-off-writer"
)

func (w writerPod) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: string(w)}
}

func (w writerPod) create(node string) error {
	err := poll(patience, func() error {
		_, err := core.ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: w.meta(), Spec: corev1.PodSpec{
		NodeName:                      node,
		TerminationGracePeriodSeconds: ptr.To[int64](1),
		Containers:                    []corev1.Container{{Name: "writer", Image: settings.writerImage, Env: clientEnv()}},
	}}
	if err := kube.Create(ctx, pod); err != nil {
		return err
	}
	return poll(patience, func() error {
		_, err := call(w, load.Health, load.None{})
		return err
	})
}

// call reaches a writer through the API server, since pod addresses exist only inside the cluster.
func call[Request, Reply any](w writerPod, path load.Call[Request, Reply], request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	answer, err := core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(fmt.Sprintf("%s:%d", w, load.Port)).
		SubResource("proxy").Suffix(string(path)).Body(body).DoRaw(ctx)
	if err != nil && len(answer) > 0 {
		return reply, fmt.Errorf("%s %s: %s", w, path, strings.TrimSpace(string(answer)))
	}
	if err != nil {
		return reply, fmt.Errorf("%s %s: %w", w, path, err)
	}
	err = json.Unmarshal(answer, &reply)
	return reply, err
}
