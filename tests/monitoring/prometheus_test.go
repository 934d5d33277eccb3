package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

var credentials = agentapi.Credentials{Operator: "operator-password", Exporter: "exporter-password"}

func start(t *testing.T, program string, args ...string) {
	command := exec.CommandContext(t.Context(), program, args...)
	log := redistest.NewLog(t, program)
	command.Stdout, command.Stderr = log, log
	redistest.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
}

// startPrimary returns a server with a key, a replica and the internal users.
func startPrimary(t *testing.T) redistest.Server {
	builds := redistest.Builds(t)
	build := builds[max(0, len(builds)-2)] // The newest Redis.
	exporter := agentapi.NewExporterUser(agentapi.Replication, credentials.Exporter)
	config := "maxmemory 64mb\nappendonly yes\nrepl-diskless-sync-delay 0\n"
	for _, user := range append(credentials.Users(agentapi.Replication, engine.Engine{}), exporter) {
		config += "user " + user.Name + " " + strings.Join(user.Rules, " ") + "\n"
	}
	primary := redistest.Start(t, build, config)
	redistest.Start(t, build, fmt.Sprintf("replica-announce-ip cart-1.example\nreplicaof %s %d\n", primary.Address.Host, primary.Address.Port))
	redistest.Must(t, primary.Client.Set(t.Context(), "key", "value", 0).Err())
	return primary
}

// serveBusyGate returns an agent whose gate has passed more barriers each time that it is asked.
func serveBusyGate(t *testing.T) *agentapi.Client {
	agent := &agentapi.Client{Server: redis.Address{Host: redistest.Host(), Port: redistest.Port}, Token: "token"}
	listener, err := net.Listen("tcp", redis.Address{Host: agent.Server.Host, Port: agentapi.Port(redistest.Port)}.String())
	redistest.Must(t, err)
	var calls atomic.Uint64
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		passed := calls.Add(1)
		barriers := agentapi.BarrierStatistics{Passed: passed, WithinMicroseconds: map[int64]uint64{1000: passed}}
		_ = json.NewEncoder(w).Encode(agentapi.GateStatistics{Barriers: barriers})
	})}
	go func() { _ = agentapi.Serve(server, listener, func() []string { return []string{agent.Token} }) }()
	t.Cleanup(func() { _ = server.Close() })
	return agent
}

// serveCollector reports the server as a Cluster with TLS and a gate, which has every series.
func serveCollector(t *testing.T, primary redis.Address) string {
	collector, registry := metrics.NewCollector(), prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	collector.Update(metrics.Key{Namespace: "shop", Kind: v1beta2.KindRedisCluster, Name: "cart"}, metrics.State{
		Ready: true, HasPrimary: true, Gate: serveBusyGate(t), CertificateExpiry: time.Now().Add(time.Hour),
		Changes: []metrics.Change{{Took: time.Second}, {Planned: true, Took: time.Second}},
		Primaries: []metrics.Primary{{
			Address: primary, Login: redis.Dialer{User: agentapi.OperatorUser, Password: credentials.Operator},
			Replicas: map[string]string{"cart-1.example": "cart-follower-0"},
		}},
	})
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// The targets have the labels that the two PodMonitors give them.
const prometheusConfig = `
global: {scrape_interval: 1s}
scrape_configs:
  - job_name: operator
    honor_labels: true
    static_configs: [{targets: [%q], labels: {namespace: redis-operator, pod: operator}}]
  - job_name: exporter
    static_configs: [{targets: [%q], labels: {namespace: shop, pod: cart-leader-0}}]
`

func startPrometheus(t *testing.T) promv1.API {
	primary := startPrimary(t)
	exporter, address, directory := redistest.Host()+":9121", redistest.Host()+":9090", t.TempDir()
	start(t, "redis_exporter", "--web.listen-address="+exporter, "--redis.addr=redis://"+primary.Address.String(),
		"--redis.user="+agentapi.ExporterUser, "--redis.password="+credentials.Exporter)
	config := filepath.Join(directory, "prometheus.yaml")
	redistest.Must(t, os.WriteFile(config, fmt.Appendf(nil, prometheusConfig, serveCollector(t, primary.Address), exporter), 0o600))
	start(t, "prometheus", "--web.listen-address="+address, "--config.file="+config, "--storage.tsdb.path="+directory)
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	redistest.Must(t, err)
	return promv1.NewAPI(client)
}

// answers returns an error unless the query yields numbers.
func answers(ctx context.Context, server promv1.API, query string) error {
	value, _, err := server.Query(ctx, query, time.Now())
	samples, _ := value.(model.Vector)
	numbers := len(samples) > 0 && !slices.ContainsFunc(samples, func(s *model.Sample) bool {
		return math.IsNaN(float64(s.Value)) || math.IsInf(float64(s.Value), 0)
	})
	return redistest.Expect(numbers, samples, err)
}

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr string }
	}
}

func TestQueriesHaveAnswers(t *testing.T) {
	server := startPrometheus(t)
	board := parse[dashboard](t, read(t, dashboardFile))
	variables := map[string]string{"__rate_interval": "1m", "__range": "1h"}
	expand := func(query string) string {
		return os.Expand(query, func(name string) string { return variables[name] })
	}

	// Each variable takes its first value, as in Grafana.
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range board.Templating.List {
		if variable.Type != "query" {
			continue
		}
		call := labelValues.FindStringSubmatch(expand(variable.Query))
		redistest.Eventually(t, variable.Name+" has a value", func() error {
			values, _, err := server.LabelValues(t.Context(), call[2], call[1:2], time.Time{}, time.Time{})
			if len(values) > 0 {
				variables[variable.Name] = string(values[0])
			}
			return redistest.Expect(len(values) == 1, values, err)
		})
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			query := expand(target.Expr)
			redistest.Eventually(t, panel.Title+" shows "+query, func() error { return answers(t.Context(), server, query) })
		}
	}

	// The alerts' own tests make up their input, so a misspelt name would pass there. Schedules have their own collector.
	ofSchedules := read(t, "../../controllers/backup/metrics.go")
	for _, rule := range parse[ruleFile](t, read(t, alertsFile)).rules() {
		for _, name := range regexp.MustCompile(`\bredis_\w+`).FindAllString(rule.Expr, -1) {
			if err := answers(t.Context(), server, name); err != nil && !strings.Contains(ofSchedules, `"`+name+`"`) {
				t.Errorf("%s reads %s: %v", rule.Alert, name, err)
			}
		}
	}
}
