package backup

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

var (
	lastBackupSuccess = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_backup_last_success_timestamp_seconds",
		Help: "When a schedule's latest backup was completed or, until one is, when the schedule was created.",
	}, []string{"namespace", "schedule"})
	nextBackup = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_backup_schedule_next_timestamp_seconds",
		Help: "When a schedule's next backup is due. Absent while it is suspended or invalid.",
	}, []string{"namespace", "schedule"})
	verificationFailed = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_backup_verification_failed",
		Help: "1 if a schedule's latest verification has failed or could not be carried out, and otherwise 0. Absent without spec.verify.",
	}, []string{"namespace", "schedule"})
	archiveLag = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_archive_lag_seconds",
		Help: "The age of the newest moment that a continuous schedule can restore.",
	}, []string{"namespace", "schedule"})
	archiveGap = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_archive_last_gap_timestamp_seconds",
		Help: "When the last stretch of time ended that a continuous schedule cannot restore. Absent if there is none between its spans.",
	}, []string{"namespace", "schedule"})
)

func publishMetrics(schedule *v1beta2.RedisBackupSchedule) {
	last := schedule.CreationTimestamp
	if schedule.Status.LastSuccessTime != nil {
		last = *schedule.Status.LastSuccessTime
	}
	lastBackupSuccess.WithLabelValues(schedule.Namespace, schedule.Name).Set(float64(last.Unix()))
	if next := schedule.Status.NextScheduleTime; next != nil {
		nextBackup.WithLabelValues(schedule.Namespace, schedule.Name).Set(float64(next.Unix()))
	} else {
		nextBackup.DeleteLabelValues(schedule.Namespace, schedule.Name)
	}
	switch {
	case verificationProblem(schedule) != nil:
		verificationFailed.WithLabelValues(schedule.Namespace, schedule.Name).Set(1)
	case schedule.Spec.Verify:
		verificationFailed.WithLabelValues(schedule.Namespace, schedule.Name).Set(0)
	default:
		verificationFailed.DeleteLabelValues(schedule.Namespace, schedule.Name)
	}
}

func publishArchiveMetrics(schedule *v1beta2.RedisBackupSchedule, lag time.Duration) {
	archiveLag.WithLabelValues(schedule.Namespace, schedule.Name).Set(lag.Seconds())
	if spans := schedule.Status.Recoverable; len(spans) > 1 {
		archiveGap.WithLabelValues(schedule.Namespace, schedule.Name).Set(float64(spans[len(spans)-1].From.Unix()))
	} else {
		archiveGap.DeleteLabelValues(schedule.Namespace, schedule.Name)
	}
}

func forgetArchiveMetrics(schedule client.ObjectKey) {
	archiveLag.DeleteLabelValues(schedule.Namespace, schedule.Name)
	archiveGap.DeleteLabelValues(schedule.Namespace, schedule.Name)
}

func forgetMetrics(schedule client.ObjectKey) {
	forgetArchiveMetrics(schedule)
	verificationFailed.DeleteLabelValues(schedule.Namespace, schedule.Name)
	lastBackupSuccess.DeleteLabelValues(schedule.Namespace, schedule.Name)
	nextBackup.DeleteLabelValues(schedule.Namespace, schedule.Name)
}
