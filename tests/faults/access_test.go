//go:build faults

package faults

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// sideLoad is a second client of a trial, which comes in another way than the trial's own.
type sideLoad struct {
	*trial
	pod  writerPod
	id   string
	stop func() ([]load.Record, error)
}

func (tr *trial) startSideLoad(pod writerPod, target load.Target) *sideLoad {
	id := "side" + nextNumber()
	side := &sideLoad{trial: tr, pod: pod, id: id}
	side.stop = tr.startLoad(pod, load.Spec{ID: id, Streams: []load.Stream{{Name: id, Kind: load.Plain, Target: target}}})
	side.awaitWrites()
	_, err := call(pod, load.ResetStall, id)
	tr.must(err)
	return side
}

func (s *sideLoad) awaitWrites() {
	s.t.Helper()
	s.awaitStreams(s.pod, s.id, func(load.Stream) bool { return true })
}

func (s *sideLoad) record() load.Record {
	records, err := s.stop()
	s.must(err)
	return records[0]
}

// finish fails the test if an acknowledged write is gone, and describes the load. The instance must be whole.
func (s *sideLoad) finish() string {
	record := s.record()
	keys := load.Keys{Prefix: record.Name, Count: len(record.Acks), ValueSize: load.ValueSize}
	missing := s.findMissing(keys)
	if len(missing) > 0 {
		s.errorf("lost %d writes through %s; errors: %v", len(missing), record.Target.Address, record.Errors)
	}
	s.erase(keys)
	return fmt.Sprintf("%d writes, %d lost, stall %.2f s", keys.Count, len(missing), record.Stall.Seconds())
}

func (s *sideLoad) discard() {
	record := s.record()
	s.erase(load.Keys{Prefix: record.Name, Count: len(record.Acks), ValueSize: load.ValueSize})
}

// patchAll sends one merge patch to the resource and to its RedisSentinel, as a GitOps tool would.
func (in *instance) patchAll(format string, args ...any) {
	in.t.Helper()
	for _, resource := range in.resources() {
		in.must(mergePatch(resource, format, args...))
	}
}

func (in *instance) statuses() (all []v1beta2.CommonStatus) {
	for _, resource := range in.resources() {
		in.must(kube.Get(ctx, in.key(), resource))
		all = append(all, *resource.(v1beta2.Instance).Common())
	}
	return all
}

// awaitReadyAt goes by the status alone, since the suite's own inspections have no certificate.
func (in *instance) awaitReadyAt(stage v1beta2.TLSStage) {
	in.t.Helper()
	check := func() error {
		for _, resource := range in.resources() {
			in.must(kube.Get(ctx, in.key(), resource))
			status := *resource.(v1beta2.Instance).Common()
			if err := checkCondition(status, resource.GetGeneration(), v1beta2.ConditionReady); err != nil {
				return err
			}
			if status.TLS.Stage != stage {
				return fmt.Errorf("it is at %+v", status.TLS)
			}
		}
		return nil
	}
	if err := poll(3*patience, check); err != nil { // The servers and then the Sentinels restart.
		in.must(fmt.Errorf("waiting for the TLS stage %s: %w", stage, err))
	}
}

func (in *instance) connectionKey(key string) string {
	secret, err := core.Secrets(namespace).Get(ctx, v1beta2.ConnectionSecretName(in.name), metav1.GetOptions{})
	in.must(err)
	return string(secret.Data[key])
}

// tlsOnAndOff takes each instance through every stage and back, with a new CA on the way. The trial's own clients have no
// TLS, and wait while it is required. The one that has it checks names, and knows only the first CA.
var tlsOnAndOff = scenario{
	name: "tls-on-and-off",
	fault: func(t *testing.T, trials []*trial) {
		setTLS := func(block string, stage v1beta2.TLSStage) {
			each(func(tr *trial) { tr.patchAll(`{"spec":{"TLS":%s}}`, block) })(t, trials)
			each(func(tr *trial) { tr.awaitReadyAt(stage) })(t, trials)
		}
		secured, firstCAs := map[*trial]*sideLoad{}, map[*trial]string{}
		awaitSecuredWrites := func() { each(func(tr *trial) { secured[tr].awaitWrites() })(t, trials) }

		setTLS(`{"generate":true,"allowPlaintext":true}`, v1beta2.TLSPreferred)
		for _, tr := range trials {
			target := tr.entrance()
			target.CA = tr.connectionKey("ca.crt")
			secured[tr], firstCAs[tr] = tr.startSideLoad(clients, target), target.CA
			tr.awaitWrites()
			tr.noteStall("plaintext")
		}

		setTLS(`{"generate":true,"allowPlaintext":null}`, v1beta2.TLSRequired)
		awaitSecuredWrites()
		for _, tr := range trials {
			if _, err := call(clients, load.Send, load.Command{Address: tr.entrance().Address, Args: []string{"ping"}}); err == nil {
				tr.errorf("a client with no TLS gets in")
			}
			tr.annotate(v1beta2.AnnotationRenewCA, nextNumber())
		}
		for _, tr := range trials {
			tr.await("the old CA to be dropped", func() error {
				if strings.Contains(tr.connectionKey("ca.crt"), firstCAs[tr]) {
					return fmt.Errorf("ca.crt still has it; the status is %+v", tr.statuses())
				}
				return nil
			})
			tr.awaitReadyAt(v1beta2.TLSRequired)
		}

		setTLS(`{"generate":true,"allowPlaintext":true}`, v1beta2.TLSPreferred)
		awaitSecuredWrites()
		for _, tr := range trials {
			tr.awaitWrites()
			secured[tr].record()
			_, err := call(clients, load.ResetStall, tr.id)
			tr.must(err)
		}
		each(func(tr *trial) { tr.patchAll(`{"spec":{"TLS":null}}`) })(t, trials)
		each((*trial).skipOverlap)(t, trials)
		for _, tr := range trials {
			tr.awaitReadyAt(v1beta2.TLSDisabled)
			tr.awaitWhole()
			tr.note += "; with TLS: " + secured[tr].finish()
		}
	},
}

// skipOverlap waits for the minutes that clients get to leave TLS, and for their Secret to tell them so. It then ends them.
func (in *instance) skipOverlap() {
	in.await("the overlap", func() error {
		for _, status := range in.statuses() {
			if ends := status.TLS.OverlapEnds; ends == nil || time.Until(ends.Time) < time.Minute {
				return fmt.Errorf("it is at %+v", status.TLS)
			}
		}
		if uri := in.connectionKey("uri"); !strings.HasPrefix(uri, "redis://") {
			return errors.New("the connection Secret asks for TLS")
		}
		return nil
	})
	ended := fmt.Appendf(nil, `{"status":{"TLS":{"overlapEnds":%q}}}`, time.Now().Format(time.RFC3339))
	// The operator does not watch its own status.
	wake := []byte(`{"metadata":{"annotations":{"example.com/overlap":"skipped"}}}`)
	for _, resource := range in.resources() {
		in.must(kube.Status().Patch(ctx, resource, client.RawPatch(types.MergePatchType, ended)))
		in.must(kube.Patch(ctx, resource, client.RawPatch(types.MergePatchType, wake)))
	}
}

// noteStall puts the longest wait of the trial's own clients so far into the table of results.
func (tr *trial) noteStall(clientKind string) {
	progress, err := call(clients, load.Peek, tr.id)
	tr.must(err)
	longest := slices.MaxFunc(progress.Streams, func(a, b load.StreamProgress) int { return cmp.Compare(a.Stall, b.Stall) })
	tr.note += fmt.Sprintf("%s while TLS came on: stall %.2f s", clientKind, longest.Stall.Seconds())
}

// awaitClaims waits until every server has a claim that passes the test, and none is left that does not.
func (in *instance) awaitClaims(what string, test func(corev1.PersistentVolumeClaim) bool) {
	in.t.Helper()
	check := func() error {
		var claims corev1.PersistentVolumeClaimList
		if err := kube.List(ctx, &claims, client.InNamespace(namespace)); err != nil {
			return err
		}
		own := slices.DeleteFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool { return c.Annotations[v1beta2.AnnotationInstance] != in.name })
		passing := slices.DeleteFunc(own, func(c corev1.PersistentVolumeClaim) bool { return c.Status.Phase != corev1.ClaimBound || !test(c) })
		if len(passing) != len(in.servers) {
			return fmt.Errorf("%d of %d have one; the status is %+v", len(passing), len(in.servers), in.statuses()[0].Conditions)
		}
		return nil
	}
	if err := poll(3*patience, check); err != nil { // A Cluster's are replaced one at a time.
		in.must(fmt.Errorf("waiting for %s: %w", what, err))
	}
	in.awaitWhole()
}

func (in *instance) patchClaimTemplate(spec string) {
	in.t.Helper()
	persistence := ""
	if in.topology == sharded {
		persistence = `"persistenceEnabled":true,`
	}
	in.must(mergePatch(in.resources()[0], `{"spec":{%s"storage":{"keepAfterDelete":false,"volumeClaimTemplate":{"spec":%s}}}}`, persistence, spec))
}

var addVolume = scenario{
	name: "add-volume", target: plannedTarget,
	fault: func(t *testing.T, trials []*trial) {
		each(func(tr *trial) { tr.patchClaimTemplate(`{"accessModes":["ReadWriteOnce"]}`) })(t, trials)
		each(func(tr *trial) {
			tr.awaitGone(tr.servers...)
			tr.awaitClaims("volumes", func(corev1.PersistentVolumeClaim) bool { return true })
		})(t, trials)
	},
}

// changeVolumes moves to a class that cannot expand, and to a smaller size.
var changeVolumes = scenario{
	name: "change-storage-class", target: plannedTarget,
	fault: func(t *testing.T, trials []*trial) {
		class := &storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{GenerateName: "other-"},
			Provisioner: "localcluster.test/dir", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
		must(t, kube.Create(ctx, class))
		each(func(tr *trial) {
			tr.patchClaimTemplate(fmt.Sprintf(`{"storageClassName":%q,"resources":{"requests":{"storage":"512Mi"}}}`, class.Name))
		})(t, trials)
		each(func(tr *trial) {
			tr.awaitClaims("volumes of the other class", func(claim corev1.PersistentVolumeClaim) bool {
				return *claim.Spec.StorageClassName == class.Name && claim.Spec.Resources.Requests.Storage().String() == "512Mi"
			})
		})(t, trials)
	},
}

func (in *instance) awaitHibernated() {
	in.t.Helper()
	in.await("hibernation", func() error {
		conditions := in.statuses()[0].Conditions
		if meta.FindStatusCondition(conditions, v1beta2.ConditionReady).Reason != v1beta2.ReasonHibernated {
			return fmt.Errorf("the conditions are %+v", conditions)
		}
		return nil
	})
	in.awaitGone(in.servers...)
}

var hibernateAndWake = scenario{
	name: "hibernate-and-wake",
	fault: func(t *testing.T, trials []*trial) {
		each(func(tr *trial) { tr.patchAll(`{"spec":{"hibernate":true}}`) })(t, trials)
		each((*trial).awaitHibernated)(t, trials)
		each(func(tr *trial) { tr.patchAll(`{"spec":{"hibernate":false}}`) })(t, trials)
	},
}

// scaleToZero wakes with too few pods to include the last primary, whose volume may hold the only copy of its last writes.
var scaleToZero = scenario{
	name: "scale-to-zero",
	prepare: each(func(in *instance) {
		in.requestPrimary(in.servers[len(in.servers)-1])
		in.awaitSwitchover()
	}),
	fault: each(func(tr *trial) {
		tr.edit(func(r *v1beta2.RedisReplication) { r.Spec.ClusterSize = 0 })
		tr.awaitHibernated()
		tr.edit(func(r *v1beta2.RedisReplication) { r.Spec.ClusterSize = 1 })
		tr.awaitWhole()
		tr.edit(func(r *v1beta2.RedisReplication) { r.Spec.ClusterSize = tr.size })
	}),
}
