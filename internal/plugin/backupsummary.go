package plugin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// unscheduledBackupLifetime is the age from which a backup counts as old, if no schedule is in force.
const unscheduledBackupLifetime = 24 * time.Hour

// backupSummary says how much of an instance's data could be restored now.
type backupSummary struct {
	// Last is nil if there is no complete backup.
	Last    *lastBackup   `json:"last,omitempty"`
	Archive *archiveState `json:"archive,omitempty"`
	// Problem is nil if the backups are in order.
	Problem *finding `json:"problem,omitempty"`
}

type lastBackup struct {
	Name       string    `json:"name"`
	Completed  time.Time `json:"completed"`
	AgeSeconds int64     `json:"ageSeconds"`
}

// archiveState describes a continuous archive. The operator records its lag only once it has fallen behind.
type archiveState struct {
	Schedule   string `json:"schedule"`
	KeepsUp    bool   `json:"keepsUp"`
	LagSeconds *int64 `json:"lagSeconds,omitempty"`
}

type sourceKey struct {
	namespace string
	v1beta2.BackupSource
}

// backupState holds the schedules and the newest complete backup of each instance.
type backupState struct {
	schedules map[sourceKey][]*v1beta2.RedisBackupSchedule
	newest    map[sourceKey]lastBackup
}

// readBackupState makes two requests. The options narrow the list of RedisBackups.
func readBackupState(ctx context.Context, reader client.Reader, options ...client.ListOption) (backupState, error) {
	var schedules v1beta2.RedisBackupScheduleList
	var backups v1beta2.RedisBackupList
	err := cmp.Or(reader.List(ctx, &schedules), reader.List(ctx, &backups, options...))
	state := newBackupState()
	for i := range schedules.Items {
		state.addSchedule(&schedules.Items[i])
	}
	for i := range backups.Items {
		state.addBackup(&backups.Items[i])
	}
	return state, err
}

func newBackupState() backupState {
	return backupState{schedules: map[sourceKey][]*v1beta2.RedisBackupSchedule{}, newest: map[sourceKey]lastBackup{}}
}

func (s backupState) addSchedule(schedule *v1beta2.RedisBackupSchedule) {
	key := sourceKey{schedule.Namespace, schedule.Spec.Source}
	s.schedules[key] = append(s.schedules[key], schedule)
	s.noteCompletion(key, schedule.Status.LastSuccessfulBackup, schedule.Status.LastSuccessTime)
}

func (s backupState) addBackup(backup *v1beta2.RedisBackup) {
	if backup.Completed() {
		s.noteCompletion(sourceKey{backup.Namespace, backup.Spec.Source}, backup.Name, backup.Status.CompletionTime)
	}
}

func (s backupState) noteCompletion(key sourceKey, name string, completed *metav1.Time) {
	if completed != nil && completed.After(s.newest[key].Completed) {
		s.newest[key] = lastBackup{Name: name, Completed: completed.UTC()}
	}
}

// summaryOf returns nil for a RedisSentinel.
func (s backupState) summaryOf(in instance, now time.Time) *backupSummary {
	if !in.holdsData() {
		return nil
	}
	key := sourceKey{in.GetNamespace(), v1beta2.BackupSource{Kind: in.kind(), Name: in.GetName()}}
	summary := &backupSummary{}
	if last, exists := s.newest[key]; exists {
		last.AgeSeconds = secondsSince(last.Completed, now)
		summary.Last = &last
	}
	var inForce []*v1beta2.RedisBackupSchedule
	for _, schedule := range s.schedules[key] {
		if !schedule.Spec.Suspend {
			inForce = append(inForce, schedule)
		}
		hasGoodArchive := summary.Archive != nil && summary.Archive.KeepsUp
		if schedule.Spec.Continuous && !hasGoodArchive {
			summary.Archive = archiveOf(schedule, now)
		}
	}
	summary.Problem = cmp.Or(failingSchedule(inForce), missingBackup(summary.Last, inForce, now))
	return summary
}

func archiveOf(schedule *v1beta2.RedisBackupSchedule, now time.Time) *archiveState {
	archive := &archiveState{Schedule: schedule.Name, KeepsUp: meta.IsStatusConditionTrue(schedule.Status.Conditions, v1beta2.ConditionArchiving)}
	if spans := schedule.Status.Recoverable; len(spans) > 0 && spans[len(spans)-1].To != nil {
		archive.LagSeconds = new(secondsSince(spans[len(spans)-1].To.Time, now))
	}
	return archive
}

// failingSchedule reports a schedule that is not Ready, and prefers one that is stalled.
func failingSchedule(schedules []*v1beta2.RedisBackupSchedule) (worst *finding) {
	for _, schedule := range schedules {
		ready := conditions(schedule.Status.Conditions).readyCondition()
		if ready == nil || ready.Status == metav1.ConditionTrue {
			continue
		}
		if worst == nil || worst.Runbook == "" {
			worst = &finding{
				Health: healthBackupFailing, Reason: ready.Reason, Message: fmt.Sprintf("Schedule %s: %s", schedule.Name, ready.Message),
				Runbook: runbookFor(schedule.Status.Conditions),
			}
		}
	}
	return worst
}

// missingBackup reports that there is no backup, or none since a schedule's last two due times. One due time is not
// enough, because that backup may be running.
func missingBackup(last *lastBackup, inForce []*v1beta2.RedisBackupSchedule, now time.Time) *finding {
	switch {
	case last == nil && len(inForce) == 0:
		return &finding{Health: healthNoBackup, Message: "No backup, and no schedule in force"}
	case last == nil:
		return &finding{Health: healthNoBackup, Message: fmt.Sprintf("Schedule %s has completed no backup yet", inForce[0].Name)}
	case len(inForce) == 0 && now.Sub(last.Completed) > unscheduledBackupLifetime:
		return &finding{Health: healthBackupOld, Message: "No backup for over a day, and no schedule in force"}
	}
	for _, schedule := range inForce {
		if next, errs := schedule.Spec.Timetable(); len(errs) == 0 && next(next(last.Completed)).Before(now) {
			return &finding{Health: healthBackupOld, Message: fmt.Sprintf("Schedule %s has missed two or more backups", schedule.Name)}
		}
	}
	return nil
}

func secondsSince(moment, now time.Time) int64 { return int64(max(0, now.Sub(moment).Seconds())) }

// age writes seconds as kubectl does.
func age(seconds int64) string { return duration.HumanDuration(time.Duration(seconds) * time.Second) }

// lines are for the status of one instance.
func (s *backupSummary) lines() []string {
	lines := []string{"Last backup: none"}
	if s.Last != nil {
		lines[0] = fmt.Sprintf("Last backup: %s ago (%s)", age(s.Last.AgeSeconds), s.Last.Name)
	}
	if s.Archive != nil {
		lines = append(lines, fmt.Sprintf("Archive: %s (%s)", s.Archive, s.Archive.Schedule))
	}
	if s.Problem != nil && s.Problem.Health != healthNoBackup {
		lines = append(lines, fmt.Sprintf("%s: %s", s.Problem.Health, s.Problem.explanation()))
	}
	if s.Problem != nil && s.Problem.Runbook != "" {
		lines = append(lines, "Runbook: "+s.Problem.Runbook)
	}
	return lines
}

// cells are for a table: the age of the last backup, and the state of the archive. It accepts nil.
func (s *backupSummary) cells() (last, archive string) {
	if s == nil {
		return "", ""
	}
	last = "none"
	if s.Last != nil {
		last = age(s.Last.AgeSeconds)
	}
	if s.Archive != nil {
		archive = s.Archive.String()
	}
	return last, archive
}

func (a *archiveState) String() string {
	switch {
	case a.KeepsUp:
		return "current"
	case a.LagSeconds != nil:
		return age(*a.LagSeconds) + " behind"
	default:
		return "empty"
	}
}
