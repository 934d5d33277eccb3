// Package monitoring tests the alerts and the dashboard. It needs helm, promtool, prometheus and redis_exporter on PATH.
package monitoring

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/internal/redistest"
)

const (
	chart         = "../../charts/redis-operator"
	alertsFile    = chart + "/monitoring/alerts.yaml"
	dashboardFile = chart + "/monitoring/dashboard.json"
	alertTests    = "testdata/alerts_test.yaml"
)

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

type ruleFile struct{ Groups []struct{ Rules []rule } }

func (f ruleFile) rules() (rules []rule) {
	for _, group := range f.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	redistest.Must(t, err)
	return string(text)
}

func parse[T any](t *testing.T, text string) (parsed T) {
	t.Helper()
	redistest.Must(t, yaml.Unmarshal([]byte(text), &parsed))
	return parsed
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	if output, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", alertTests).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
	cases := read(t, alertTests)
	for _, rule := range parse[ruleFile](t, read(t, alertsFile)).rules() {
		if !strings.Contains(cases, "- alertname: "+rule.Alert+"\n") {
			t.Errorf("no test makes %s fire", rule.Alert)
		}
	}
}

type endpoint struct {
	Port, Scheme, Interval string
	HonorLabels            bool
}

// manifest has the fields of the three kinds that the chart renders.
type manifest struct {
	Kind     string
	Metadata struct{ Labels map[string]string }
	Data     map[string]string
	Spec     struct {
		ruleFile
		PodMetricsEndpoints []endpoint
	}
}

func template(t *testing.T, settings string) (string, error) {
	output, err := exec.CommandContext(t.Context(), "helm", "template", chart, "--set=crds.enabled=false,"+settings).CombinedOutput()
	return string(output), err
}

func render(t *testing.T, settings string) map[string]manifest {
	t.Helper()
	output, err := template(t, settings)
	if err != nil {
		t.Fatalf("helm: %v\n%s", err, output)
	}
	byKind := map[string]manifest{}
	for document := range strings.SplitSeq(output, "\n---\n") {
		if m := parse[manifest](t, document); slices.Contains([]string{"PodMonitor", "PrometheusRule", "ConfigMap"}, m.Kind) {
			byKind[m.Kind] = m
		}
	}
	return byKind
}

func TestTheChartInstallsThemOnRequest(t *testing.T) {
	if got := render(t, "replicas=1"); len(got) > 0 {
		t.Errorf("by default the chart renders %v", got)
	}
	got := render(t, "monitoring.podMonitor.enabled=true,monitoring.podMonitor.endpoint.interval=5s,monitoring.dashboard.enabled=true,"+
		"monitoring.prometheusRule.enabled=true,monitoring.prometheusRule.labels.release=7,monitoring.prometheusRule.backupMaxAgeHours=170")

	if diff := cmp.Diff([]endpoint{{Port: "metrics", Interval: "5s", HonorLabels: true}}, got["PodMonitor"].Spec.PodMetricsEndpoints); diff != "" {
		t.Errorf("the PodMonitor's endpoints (-want +got):\n%s", diff)
	}
	wantRules := parse[ruleFile](t, read(t, alertsFile)).rules()
	backup := &wantRules[slices.IndexFunc(wantRules, func(r rule) bool { return r.Alert == "RedisBackupTooOld" })]
	age, _, _ := strings.Cut(backup.Expr, ">")
	backup.Expr = age + "> 170 * 3600"
	if diff := cmp.Diff(wantRules, got["PrometheusRule"].Spec.rules()); diff != "" || got["PrometheusRule"].Metadata.Labels["release"] != "7" {
		t.Errorf("the rules have labels %v (-want +got):\n%s", got["PrometheusRule"].Metadata.Labels, diff)
	}
	if m := got["ConfigMap"]; m.Data["redis-operator.json"] != read(t, dashboardFile) || m.Metadata.Labels["grafana_dashboard"] != "1" {
		t.Errorf("the dashboard's ConfigMap is %.300v", m)
	}
}

func TestRunbooksCanBeServedElsewhere(t *testing.T) {
	rules := render(t, "monitoring.prometheusRule.enabled=true,monitoring.prometheusRule.runbookBaseURL=https://git.example.com/redis/docs/")["PrometheusRule"].Spec.rules()
	if len(rules) == 0 {
		t.Fatal("the chart renders no alerts")
	}
	for _, rule := range rules {
		want := "https://git.example.com/redis/docs/alerts.md#" + strings.ToLower(rule.Alert)
		if got := rule.Annotations["runbook_url"]; got != want {
			t.Errorf("%s links to %s, want %s", rule.Alert, got, want)
		}
	}
}

func TestAPodMonitorThatCannotScrapeIsRefused(t *testing.T) {
	const on, secure = "monitoring.podMonitor.enabled=true,", "redisOperator.metrics.secure=true"
	for settings, want := range map[string]string{"redisOperator.metrics.enabled=false": "redisOperator.metrics", secure: "endpoint.authorization"} {
		if output, err := template(t, on+settings); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v, want a refusal that names %s:\n%.300s", settings, err, want, output)
		}
	}
	got := render(t, on+secure+",monitoring.podMonitor.endpoint.authorization.credentials.name=token")["PodMonitor"].Spec.PodMetricsEndpoints
	if len(got) != 1 || got[0].Scheme != "https" {
		t.Errorf("secure metrics are scraped by %+v", got)
	}
}
