package v1beta2

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no time zones.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Validate returns what keeps the backup from being taken.
func (s *RedisBackupSpec) Validate() field.ErrorList {
	p := &problems{}
	p.reference(specPath.Child("source", "name"), s.Source.Name)
	p.s3(specPath.Child("s3"), &s.S3)
	p.backupJob(specPath.Child("job"), s.Job)
	return p.sorted()
}

// jobControllerLabels are those by which Kubernetes ties pods to their Job.
var jobControllerLabels = []string{batchv1.JobNameLabel, batchv1.ControllerUidLabel, "job-name", "controller-uid"}

func (p *problems) backupJob(path *field.Path, job *BackupJob) {
	if job == nil {
		return
	}
	p.resources(path.Child("resources"), job.Resources)
	p.reference(path.Child("serviceAccountName"), job.ServiceAccountName)
	labelsPath := path.Child("labels")
	p.itemCount(labelsPath, len(job.Labels), maxMetadataKeys)
	p.add(metavalidation.ValidateLabels(job.Labels, labelsPath)...)
	for _, key := range slices.Concat(ReservedLabels(), jobControllerLabels) {
		if _, isSet := job.Labels[key]; isSet {
			p.add(field.Forbidden(labelsPath.Key(key), "the operator or Kubernetes selects pods by this label"))
		}
	}
}

// Timetable returns a function that gives the first due time after a moment, or else what is wrong with the spec.
func (s *RedisBackupScheduleSpec) Timetable() (next func(time.Time) time.Time, errs field.ErrorList) {
	p := &problems{s.Validate()}
	path := specPath.Child("schedule")
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		p.invalid(specPath.Child("timeZone"), s.TimeZone, `must be an IANA time zone, such as "Europe/Berlin"`)
	}
	if strings.Contains(s.Schedule, "TZ=") {
		p.invalid(path, s.Schedule, "must not name a time zone: use spec.timeZone")
		return nil, p.sorted()
	}
	times, err := cron.ParseStandard(strings.TrimSpace(s.Schedule))
	if err != nil {
		p.invalid(path, s.Schedule, "%v", err)
	} else if times.Next(time.Now()).IsZero() {
		p.invalid(path, s.Schedule, "names a day that never comes")
	}
	return func(after time.Time) time.Time { return times.Next(after.In(zone)) }, p.sorted()
}

// Validate returns what keeps the restore from being carried out.
func (s *RedisRestoreSpec) Validate() field.ErrorList {
	p := &problems{}
	p.reference(specPath.Child("target", "name"), s.Target.Name)
	p.restoreSource(specPath.Child("from"), &s.From)
	p.backupJob(specPath.Child("job"), s.Job)
	return p.sorted()
}
