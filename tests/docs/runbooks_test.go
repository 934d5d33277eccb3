package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// neverStalling are the reasons that need no runbook. Every other reason of the API needs one, so a new one cannot be forgotten.
var neverStalling = slices.Concat(
	// Nothing is wrong.
	strings.Fields(`Ready Hibernated MajorityConfirms Completed Expired Scheduled Suspended Archiving AlreadyRestored Verified Skipped`),
	// The operator is at work.
	strings.Fields(`Applying CallFailed ChangingTLS WaitingForAddresses BecomingSynchronous WaitingForPods Syncing FailingOver
		HandingOver PrimaryUnreachable WaitingForSentinels RollingOut ScalingIn Forming Resharding Importing Demoting Running Restoring
		ArchiveLagging ArchiveGap WaitingForBase Waiting Verifying`),
	// It waits for another object.
	strings.Fields(`SecretMissing ConfigMapMissing ReplicationMissing InstanceMissing SourceMissing SourceNotReady TargetMissing
		TargetNotReady AnotherRestore`),
	// Only other conditions and events have these.
	strings.Fields(`SkipReconcile FieldsWithoutEffect DataLost DataSetAside FenceWeakened OOMKilled PodsLackAgent WaitingForNode
		ReplacementUnsafe VolumeNotRetained CopiesShareNode ReplacingPods Adopted CertificateIssued PodReplaced PrimaryChanged
		Restarting Resharded Restored RequestIgnored BackupKept`),
)

var (
	reasonConstant = regexp.MustCompile(`(?m)^(?:\t|const )(Reason\w+) += "(\w+)"`)
	stallingCall   = regexp.MustCompile(`\bStalled\(v1beta2\.(Reason\w+)`)
)

// findInCode returns the matches in the Go files below a folder, other than tests.
func findInCode(t *testing.T, folder string, pattern *regexp.Regexp) (matches [][]string) {
	t.Helper()
	for _, name := range sourceFiles(t, ".go") {
		if strings.HasPrefix(name, folder) && !strings.HasSuffix(name, "_test.go") {
			matches = append(matches, pattern.FindAllStringSubmatch(string(read(t, name)), -1)...)
		}
	}
	if len(matches) == 0 {
		t.Fatalf("no code in %q matches %s", folder, pattern)
	}
	return matches
}

func TestEveryStallHasARunbook(t *testing.T) {
	var stalling []string
	reasons := map[string]string{}
	for _, constant := range findInCode(t, "api/", reasonConstant) {
		reasons[constant[1]] = constant[2]
		if !slices.Contains(neverStalling, constant[2]) {
			stalling = append(stalling, constant[2])
		}
	}
	// A reason that has begun to stall needs a runbook although it is on the list.
	for _, call := range findInCode(t, "", stallingCall) {
		stalling = append(stalling, reasons[call[1]])
	}
	for _, reason := range topology.Reasons() {
		if reason.Stalls() {
			stalling = append(stalling, string(reason))
		}
	}

	pages := readPages(t)
	slices.Sort(stalling)
	for _, reason := range slices.Compact(stalling) {
		file, anchor, _ := strings.Cut(status.Runbook(reason), "#")
		if err := resolve(pages, file, anchor); err != nil {
			t.Errorf("%s needs a runbook, or a place in neverStalling: %v", reason, err)
		}
	}
}

func TestEveryAlertHasARunbook(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	redistest.Must(t, yaml.Unmarshal(read(t, "charts/redis-operator/monitoring/alerts.yaml"), &file))
	if len(file.Groups) == 0 {
		t.Fatal("there are no alerts")
	}
	pages := readPages(t)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			anchor := strings.ToLower(rule.Alert)
			if url := rule.Annotations["runbook_url"]; !strings.HasSuffix(url, "/docs/alerts.md#"+anchor) {
				t.Errorf("%s has the runbook_url %q", rule.Alert, url)
			}
			if err := resolve(pages, "docs/alerts.md", anchor); err != nil {
				t.Errorf("%s needs a runbook: %v", rule.Alert, err)
			}
		}
	}
}

func TestTheKeysThatPauseAreDocumented(t *testing.T) {
	runbooks := string(read(t, "docs/troubleshooting.md"))
	for _, key := range []string{
		v1beta2.AnnotationSkipReconcileRedis, v1beta2.AnnotationSkipReconcileReplication,
		v1beta2.AnnotationSkipReconcileSentinel, v1beta2.AnnotationSkipReconcileCluster,
	} {
		if !strings.Contains(runbooks, "`"+key+"`") {
			t.Errorf("the runbooks do not name %s", key)
		}
	}
}
