//go:build faults

package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func (w writerPod) create(node string, changes ...func(*corev1.PodSpec)) error {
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
	for _, change := range changes {
		change(&pod.Spec)
	}
	if err := kube.Create(ctx, pod); err != nil {
		return err
	}
	return poll(patience, func() error {
		_, err := call(w, load.Health, load.None{})
		return err
	})
}

func (w writerPod) remove() error {
	return client.IgnoreNotFound(deletePods(corev1.Pod{ObjectMeta: w.meta()}))
}

// callTimeout ends a call whose connection went with a node. It does not apply to the calls that move a whole dataset.
const callTimeout = 20 * time.Second

var bulkCalls = []string{string(load.Fill), string(load.FindMissing), string(load.Erase), string(load.Stop)}

// call reaches a writer through the API server, since pod addresses exist only inside the cluster.
func call[Request, Reply any](w writerPod, path load.Call[Request, Reply], request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	if w == outsideClients {
		err = callOutside(string(path), body, &reply)
		return reply, err
	}
	post := core.RESTClient().Post()
	if !slices.Contains(bulkCalls, string(path)) {
		post.Timeout(callTimeout)
	}
	answer, err := post.Namespace(namespace).Resource("pods").Name(fmt.Sprintf("%s:%d", w, load.Port)).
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
