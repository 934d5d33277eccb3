//go:build bench

package backup

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"
	goredis "github.com/redis/go-redis/v9"
	_ "golang.org/x/crypto/x509roots/fallback" // As in cmd/backup, for its memory.

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// envChild makes this binary run one command, so that its memory can be measured alone. It holds "COMMAND HOST ENDPOINT
// FOLDER". The child prints its peak memory in KiB. An archiver runs until its standard input is closed.
const envChild = "BACKUP_BENCH_CHILD"

func init() {
	words := strings.Fields(os.Getenv(envChild))
	if len(words) == 0 {
		return
	}
	store, err := Open((&seaweed{endpoint: words[2]}).folder(words[3]), rightKeys)
	if err != nil {
		panic(err)
	}
	source := benchSource(words[1])
	if words[0] == backupapi.Archive {
		ctx, stop := context.WithCancel(context.Background())
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
		runArchiver(ctx, newArchiver(func() (Source, error) { return source, nil }, store, slog.Default()))
	} else if _, err := (&Attempt{Store: store, Log: slog.Default(), Source: source}).Save(context.Background()); err != nil {
		panic(err)
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	fmt.Print(strings.Fields(peak)[0])
	os.Exit(0)
}

func child(b *testing.B, command, host, folder string) *exec.Cmd {
	process := exec.CommandContext(b.Context(), os.Args[0])
	process.Env = []string{envChild + "=" + strings.Join([]string{command, host, shared.endpoint, folder}, " ")}
	process.Stderr = os.Stderr
	return process
}

// benchSource takes the addresses of the servers, joined by commas.
func benchSource(host string) Source {
	return Source{
		Source:      backupapi.Source{Services: []string{host}, Port: redistest.Port},
		Credentials: agentapi.Credentials{Operator: "any", Replication: "any"}, DiscoveryTimeout: time.Second,
		LookupHost: func(context.Context, string) ([]string, error) { return strings.Split(host, ","), nil },
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// bareServer is a Redis 8 with no agent.
type bareServer struct {
	*goredis.Client
	host string
	stop func()
}

// startBare returns once the server has loaded what dir holds.
func startBare(b *testing.B, dir string, arguments ...string) bareServer {
	ctx, kill := context.WithCancel(b.Context())
	host, port := redistest.Host(), strconv.Itoa(redistest.Port)
	arguments = append([]string{
		"--bind", host, "--port", port, "--protected-mode", "no", "--dir", dir, "--save", "", "--repl-diskless-sync-delay", "0",
	}, arguments...)
	process := exec.CommandContext(ctx, filepath.Join(os.Getenv("TOOLS"), "redis-8/bin/redis-server"), arguments...)
	check(b, process.Start())
	server := bareServer{Client: goredis.NewClient(&goredis.Options{Addr: host + ":" + port, MaxRetries: -1}), host: host}
	server.stop = func() { kill(); _ = process.Wait() }
	b.Cleanup(server.stop)
	await(b, func() error { return server.Ping(ctx).Err() })
	for _, user := range []string{agentapi.OperatorUser, agentapi.ReplicationUser} {
		check(b, server.ACLSetUser(ctx, user, "on", "nopass", "+@all").Err())
	}
	return server
}

func await(b *testing.B, done func() error) {
	b.Helper()
	_, err := backoff.Retry(b.Context(), func() (struct{}, error) { return struct{}{}, done() },
		backoff.WithBackOff(backoff.NewConstantBackOff(10*time.Millisecond)), backoff.WithMaxElapsedTime(5*time.Minute))
	check(b, err)
}

// fill writes values of 16 KiB that cannot be compressed.
func (s bareServer) fill(b *testing.B, bytes int) {
	value := make([]byte, 16<<10)
	for i := range bytes / len(value) {
		_, _ = rand.Read(value)
		check(b, s.Set(b.Context(), strconv.Itoa(i), value, 0).Err())
	}
}

// BenchmarkGiB compares a backup of 1 GiB with redis-cli --rdb followed by an upload. It runs on Linux:
//
//	go test -tags bench -run '^$' -bench GiB -benchtime 3x ./internal/backup
func BenchmarkGiB(b *testing.B) {
	check(b, startShared())
	store, err := Open(shared.folder("theirs"), rightKeys)
	check(b, err)
	ctx, dir := b.Context(), b.TempDir()
	server := startBare(b, dir)
	server.fill(b, 1<<30)

	var ours, theirs time.Duration
	var peakKiB int
	for b.Loop() {
		began, file := time.Now(), filepath.Join(dir, "copy.rdb")
		check(b, exec.CommandContext(ctx, "redis-cli", "-h", server.host, "-p", strconv.Itoa(redistest.Port), "--rdb", file).Run())
		_, err := store.client.FPutObject(ctx, bucket, store.key("copy.rdb"), file, minio.PutObjectOptions{})
		check(b, err)
		theirs += time.Since(began)

		began = time.Now()
		output, err := child(b, backupapi.Save, server.host, "ours").Output()
		check(b, err)
		ours += time.Since(began)
		peak, err := strconv.Atoi(string(output))
		check(b, err)
		peakKiB = max(peakKiB, peak)
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "backup-s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "cli+upload-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
	b.ReportMetric(float64(peakKiB)/1024, "peak-RSS-MiB")
}
