package controllers_test

import (
	"regexp"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func (s *space) createRestore(name string, annotations map[string]string) {
	s.t.Helper()
	spec := backupSpec("")
	restore := &v1beta2.RedisRestore{ObjectMeta: named(name), Spec: v1beta2.RedisRestoreSpec{Target: spec.Source, From: v1beta2.RestoreSource{S3: &spec.S3}}}
	restore.Annotations = annotations
	s.must(s.Create(s.t.Context(), restore))
}

// awaitRestore waits until the Ready condition, as "REASON MESSAGE", matches the pattern.
func (s *space) awaitRestore(name, pattern string) {
	s.t.Helper()
	await(s, name, func(restore *v1beta2.RedisRestore) bool {
		ready := meta.FindStatusCondition(restore.Status.Conditions, v1beta2.ConditionReady)
		return ready != nil && regexp.MustCompile(pattern).MatchString(ready.Reason+" "+ready.Message)
	})
}

func TestLiveRestoreWaitsByNameAndACopyRestoresNothing(t *testing.T) {
	s := newLiveSpace(t)
	s.start(v1beta2.KindRedis)
	s.createRestore("copy-of-done", map[string]string{v1beta2.AnnotationRestoreUID: "other", v1beta2.AnnotationRestoredAt: "2020-01-01T00:00:00Z"})
	s.createRestore("copy-of-unfinished", map[string]string{v1beta2.AnnotationRestoreUID: "other"})
	s.awaitRestore("copy-of-done", "^AlreadyRestored")
	s.awaitRestore("copy-of-unfinished", "^RestoreFailed This is a copy")

	s.change(get(s.space, "cache-0", &corev1.Pod{}), `metadata: {annotations: {redis.opstreelabs.in/fixes: access}}`)
	s.createRestore("first", nil)
	s.createRestore("second", nil)
	s.awaitRestore("first", "^TargetNotReady .*restart --outdated: cache-0$")
	s.awaitRestore("second", "^AnotherRestore .*first")

	jobs := &batchv1.JobList{}
	s.must(s.List(t.Context(), jobs))
	if len(jobs.Items) > 0 {
		t.Errorf("Job %s was created", jobs.Items[0].Name)
	}
}
