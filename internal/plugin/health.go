package plugin

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/status"
)

// health sums up an instance in one word.
type health string

const (
	healthStalled       health = "Stalled"
	healthDataLost      health = "DataLost"
	healthNotReady      health = "NotReady"
	healthDegraded      health = "Degraded"
	healthPaused        health = "Paused"
	healthBackupFailing health = "BackupFailing"
	healthBackupOld     health = "BackupOld"
	healthNoBackup      health = "NoBackup"
	healthOutdated      health = "Outdated"
	healthHibernated    health = "Hibernated"
	healthHealthy       health = "Healthy"
)

var worstFirst = []health{
	healthStalled, healthDataLost, healthNotReady, healthDegraded, healthPaused, healthBackupFailing, healthBackupOld, healthNoBackup,
	healthOutdated, healthHibernated, healthHealthy,
}

func (h health) rank() int { return slices.Index(worstFirst, h) }

// healthByCondition says what each condition means while it is true. Of two with the same health, the earlier is shown.
var healthByCondition = []struct {
	condition string
	health    health
}{
	{v1beta2.ConditionStalled, healthStalled},
	{v1beta2.ConditionDataLost, healthDataLost},
	{v1beta2.ConditionDiskFailing, healthDegraded},
	{v1beta2.ConditionNodeLost, healthDegraded},
	{v1beta2.ConditionOOMKilled, healthDegraded},
	{v1beta2.ConditionDataSetAside, healthDegraded},
	{v1beta2.ConditionFenceWeakened, healthDegraded},
	{v1beta2.ConditionCopiesShareNode, healthDegraded},
	{v1beta2.ConditionPartlyApplied, healthDegraded},
	{v1beta2.ConditionPaused, healthPaused},
	{v1beta2.ConditionAdopted, healthOutdated},
	{v1beta2.ConditionPodsOutdated, healthOutdated},
}

// finding is one thing that is wrong with an instance, or that nothing is.
type finding struct {
	Health  health `json:"health"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Runbook string `json:"runbook,omitempty"`
}

func (f finding) explanation() string { return strings.TrimPrefix(f.Reason+": "+f.Message, ": ") }

// runbookFor returns the section of the manual about a resource's stall, or "" if it is not stalled.
func runbookFor(list []metav1.Condition) string {
	if stalled := meta.FindStatusCondition(list, v1beta2.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return status.Runbook(stalled.Reason)
	}
	return ""
}

// withoutRunbook returns a condition's message for where the runbook has a line of its own.
func withoutRunbook(c metav1.Condition) string {
	return strings.TrimSuffix(c.Message, " (see "+status.Runbook(c.Reason)+")")
}

// worstFinding judges an instance by its status and its backups, which may be nil.
func (in instance) worstFinding(backups *backupSummary) finding {
	stored := in.Common().Conditions
	findings := []finding{in.readiness()}
	for _, meaning := range healthByCondition {
		if c := meta.FindStatusCondition(stored, meaning.condition); c != nil && c.Status == metav1.ConditionTrue {
			findings = append(findings, finding{Health: meaning.health, Reason: c.Reason, Message: withoutRunbook(*c)})
		}
	}
	// An instance that hibernates takes no writes, and cannot be backed up.
	if backups != nil && backups.Problem != nil && !in.Hibernates() {
		findings = append(findings, *backups.Problem)
	}
	worst := slices.MinFunc(findings, func(a, b finding) int { return a.Health.rank() - b.Health.rank() })
	if worst.Health == healthStalled {
		worst.Runbook = runbookFor(stored)
	}
	return worst
}

func (in instance) readiness() finding {
	current := in.conditions()
	if in.Paused() { // The operator goes on reporting on the pods, but not on the generation.
		current = in.Common().Conditions
	}
	ready := current.readyCondition()
	switch {
	case in.GetDeletionTimestamp() != nil:
		return finding{Health: healthNotReady, Message: "It is being deleted; if that lasts, its events say why"}
	case in.Paused() && (ready == nil || ready.Status != metav1.ConditionFalse):
		return finding{Health: healthPaused, Reason: v1beta2.ReasonSkipReconcile, Message: "The operator neither heals it nor applies its spec"}
	case ready == nil:
		return finding{Health: healthNotReady, Message: current.summary()}
	case ready.Status == metav1.ConditionTrue:
		return finding{Health: healthHealthy}
	case ready.Reason == v1beta2.ReasonHibernated:
		return finding{Health: healthHibernated}
	default:
		return finding{Health: healthNotReady, Reason: ready.Reason, Message: ready.Message}
	}
}
