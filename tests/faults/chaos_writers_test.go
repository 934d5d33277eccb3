//go:build faults

package faults

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/tests/faults/chaos"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// recently is how old a route's last write may be while the route counts as working.
const recently = time.Second

// chaosWriters is a writer on each node. Each writes to every shard as an ordinary client does, and also straight to
// every address that a server has had during the round.
type chaosWriters struct {
	watch *watch

	mutex   sync.Mutex
	journal load.Journal
	// entrances are the routes of ordinary clients.
	entrances []load.Route
	// registers are the routes whose histories are checked for being linearizable.
	registers []load.Route
	// byPod has the route to each server, but for its address, and byHost the routes that are in use.
	byPod, byHost map[string]load.Route
	// pods has the name of the pod that last had each host.
	pods map[string]string
	// writes holds, for each instance, those that are read from the journal and not yet taken.
	writes map[string][]load.Write
	latest map[flow]time.Time
}

// flow is one node's use of one route.
type flow struct {
	client, via string
	shard       int
}

func chaosWriterOn(node string) writerPod { return writerPod("chaos-writer-" + node) }

func startChaosWriters(t *testing.T, watch *watch) *chaosWriters {
	w := &chaosWriters{
		watch: watch, journal: load.Journal{Folder: t.TempDir()},
		pods: map[string]string{}, writes: map[string][]load.Write{}, latest: map[flow]time.Time{},
	}
	must(t, os.Chmod(w.journal.Folder, 0o777)) // The writers do not run as root.
	var group errgroup.Group
	for _, node := range allNodes {
		writer := chaosWriterOn(node)
		t.Cleanup(func() { must(t, writer.remove()) })
		group.Go(func() error { return writer.create(node, w.mountJournal) })
	}
	must(t, group.Wait())
	onChange(t, watch, &corev1.Pod{}, func(pod *corev1.Pod) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if w.notice(*pod) {
			if err := w.publish(); err != nil {
				t.Error(err)
			}
		}
	})
	return w
}

// mountJournal relies on the local cluster's nodes seeing this machine's files.
func (w *chaosWriters) mountJournal(spec *corev1.PodSpec) {
	const name, path = "journal", "/journal"
	spec.Volumes = []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: w.journal.Folder}}}}
	container := &spec.Containers[0]
	container.VolumeMounts = []corev1.VolumeMount{{Name: name, MountPath: path}}
	container.Env = append(container.Env, corev1.EnvVar{Name: load.EnvJournal, Value: path}, corev1.EnvVar{Name: load.EnvNode, Value: spec.NodeName})
}

// route sends the writers to the instances, and forgets the addresses that no pod has any more.
func (w *chaosWriters) route(subjects []*subject) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.entrances, w.registers, w.byPod, w.byHost = nil, nil, map[string]load.Route{}, map[string]load.Route{}
	for _, s := range subjects {
		for shard, group := range s.groups() {
			route := load.Route{Instance: s.name, Shard: shard, Tag: s.tags[shard], Target: s.entrance()}
			w.entrances = append(w.entrances, route)
			if s.isPlainReplication() {
				w.registers = append(w.registers, load.Route{Instance: s.name, Target: route.Target, UsesRegister: true})
			}
			if s.hasSentinel() {
				route.Target = s.primaryService()
				w.entrances = append(w.entrances, route)
			}
			route.Direct = true
			for _, pod := range group {
				w.byPod[pod.Name] = route
			}
		}
	}
	pods, err := w.watch.pods()
	if err != nil {
		return err
	}
	for _, pod := range pods {
		w.notice(pod)
	}
	return w.publish()
}

// notice adds a route to the pod if it is a server, and reports whether that route is new.
func (w *chaosWriters) notice(pod corev1.Pod) bool {
	route, isServer := w.byPod[pod.Name]
	host := pod.Status.PodIP
	if !isServer || host == "" {
		return false
	}
	route.Target = load.Target{Address: serverAddress(pod)}
	isNew := w.byHost[host] != route
	w.byHost[host], w.pods[host] = route, pod.Name
	return isNew
}

func (w *chaosWriters) publish() error {
	return w.journal.SetRoutes(slices.AppendSeq(slices.Concat(w.entrances, w.registers), maps.Values(w.byHost)))
}

func (w *chaosWriters) podsByHost() map[string]string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return maps.Clone(w.pods)
}

func (w *chaosWriters) readJournal() error {
	writes, err := w.journal.ReadNew()
	for _, write := range writes {
		w.writes[write.Instance] = append(w.writes[write.Instance], write)
		if write.Access == nil {
			w.latest[flow{write.Client, write.Via, write.Shard}] = write.Sent
		}
	}
	return err
}

// take returns the instance's writes since the last call, and adds its accesses of the register to the history.
func (w *chaosWriters) take(s *subject, history *chaos.History) (writes []load.Write, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err = w.readJournal()
	for _, entry := range w.writes[s.name] {
		if entry.Access != nil {
			history.Accesses = append(history.Accesses, entry)
		} else {
			writes = append(writes, entry)
		}
	}
	delete(w.writes, s.name)
	return writes, err
}

// checkFlowing fails unless each ordinary client on each node has written recently, and after a moment.
func (w *chaosWriters) checkFlowing(s *subject, after time.Time) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	now := time.Now()
	if err := w.readJournal(); err != nil {
		return err
	}
	for _, route := range w.entrances {
		for _, node := range allNodes {
			latest := w.latest[flow{node, route.Target.Address, route.Shard}]
			flowing := latest.After(after) && now.Sub(latest) < recently
			if route.Instance == s.name && !flowing {
				return fmt.Errorf("%s has had no write to shard %d through %s since %s", node, route.Shard, route.Target.Address, clock(latest))
			}
		}
	}
	return nil
}
