//go:build bench

package backup

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// writeRate is the writes a second that the targets are stated for.
const writeRate = 20_000

// benchArchive is the archive of one bare server.
type benchArchive struct {
	b      *testing.B
	server bareServer
	folder string
	store  *Store
}

func newBenchArchive(b *testing.B) benchArchive {
	check(b, startShared())
	a := benchArchive{b: b, server: startBare(b, b.TempDir(), "--repl-backlog-size", "64mb")}
	a.folder = backupapi.ArchiveFolder(rand.Text(), "shop", "nightly")
	var err error
	a.store, err = Open(shared.folder(a.folder), rightKeys)
	check(b, err)
	return a
}

// start runs an archiver in a process of its own. stop returns its peak memory in MiB.
func (a benchArchive) start() (stop func() float64) {
	process := child(a.b, backupapi.Archive, a.server.host, a.folder)
	var output bytes.Buffer
	process.Stdout = &output
	input, err := process.StdinPipe()
	check(a.b, errors.Join(err, process.Start()))
	a.awaitCovered(time.Now())
	return func() float64 {
		check(a.b, errors.Join(input.Close(), process.Wait()))
		peakKiB, err := strconv.ParseFloat(output.String(), 64)
		check(a.b, err)
		return peakKiB / 1024
	}
}

// completeUntil returns the time up to which the store has every write.
func (a benchArchive) completeUntil() time.Time {
	indexes, _, err := a.store.readIndexes(a.b.Context())
	check(a.b, err)
	if len(indexes) == 0 {
		return time.Time{}
	}
	return indexes[len(indexes)-1].WatchedUntil()
}

func (a benchArchive) awaitCovered(moment time.Time) {
	await(a.b, func() error { return redistest.Expect(a.completeUntil().After(moment), moment, nil) })
}

// write sends SETs of 100 bytes, half of them random, to 100,000 keys. It keeps to a rate.
func (a benchArchive) write(count, perSecond int) error {
	const batch = 200
	ctx, random := a.b.Context(), make([]byte, 50)
	began := time.Now()
	for sent := 0; sent < count; sent += batch {
		pipeline := a.server.Pipeline()
		for range batch {
			_, _ = rand.Read(random)
			pipeline.Set(ctx, fmt.Sprint("key:", mathrand.IntN(100_000)), hex.EncodeToString(random), 0)
		}
		if _, err := pipeline.Exec(ctx); err != nil {
			return err
		}
		time.Sleep(time.Until(began.Add(time.Duration(sent) * time.Second / time.Duration(perSecond))))
	}
	return nil
}

// BenchmarkArchiveLag measures for a minute how far the store is behind, and the archiver's memory.
func BenchmarkArchiveLag(b *testing.B) {
	a := newBenchArchive(b)
	stop := a.start()
	written := make(chan error)
	go func() { written <- a.write(60*writeRate, writeRate) }()
	var worst time.Duration
	for samples := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-samples:
			worst = max(worst, time.Since(a.completeUntil()))
		case err := <-written:
			check(b, err)
			b.ReportMetric(worst.Seconds(), "worst-lag-s")
			b.ReportMetric(stop(), "peak-RSS-MiB")
			return
		}
	}
}

// cpuPerWrite runs redis-benchmark, and returns the server's CPU time for each SET.
func (s bareServer) cpuPerWrite(b *testing.B, pipeline int) float64 {
	used := func() (seconds float64) {
		for _, name := range []string{"used_cpu_sys", "used_cpu_user"} {
			value, err := strconv.ParseFloat(s.InfoMap(b.Context(), "cpu").Item("CPU", name), 64)
			check(b, err)
			seconds += value
		}
		return seconds
	}
	count := 50_000 * min(pipeline, 4)
	before := used()
	arguments := fmt.Sprint("-q -t set -d 100 -r 100000 -c 50 -h ", s.host, " -p ", redistest.Port, " -n ", count, " -P ", pipeline)
	program := filepath.Join(os.Getenv("TOOLS"), "redis-8/bin/redis-benchmark")
	check(b, exec.CommandContext(b.Context(), program, strings.Fields(arguments)...).Run())
	return (used() - before) / float64(count)
}

// BenchmarkArchiveCost compares the primary's CPU time for a write with and without an archive, which bounds its
// throughput. The two instances take turns, and the result is the median of the pairs' ratios.
func BenchmarkArchiveCost(b *testing.B) {
	for _, replicas := range []int{0, 1} {
		b.Run(fmt.Sprint("replicas=", replicas), func(b *testing.B) {
			a := newBenchArchive(b)
			plain := startBare(b, b.TempDir(), "--repl-backlog-size", "64mb")
			primary := a.server
			for range replicas {
				plain.addReplica(b)
				a.server.host += "," + primary.addReplica(b).host
			}
			defer a.start()()
			for _, pipeline := range []int{1, 16} {
				var ratios []float64
				for range 21 {
					ratios = append(ratios, primary.cpuPerWrite(b, pipeline)/plain.cpuPerWrite(b, pipeline))
				}
				slices.Sort(ratios)
				b.ReportMetric(100*(ratios[len(ratios)/2]-1), fmt.Sprint("percent-pipeline-", pipeline))
			}
		})
	}
}

func (s bareServer) addReplica(b *testing.B) bareServer {
	replica := startBare(b, b.TempDir(), "--replicaof", s.host, strconv.Itoa(redistest.Port), "--repl-backlog-size", "64mb")
	await(b, func() error {
		link := replica.InfoMap(b.Context()).Item("Replication", "master_link_status")
		return redistest.Expect(link == "up", link, nil)
	})
	return replica
}

// BenchmarkArchiveRestore compares a restore, until the server has loaded it, with a download of the same AOF as one
// object and its loading. The stream is that of so many minutes at writeRate, written ten times as fast.
func BenchmarkArchiveRestore(b *testing.B) {
	for _, size := range []struct{ baseMiB, minutes int }{{0, 1}, {0, 10}, {1024, 10}} {
		b.Run(fmt.Sprintf("base=%dMiB/stream=%dmin", size.baseMiB, size.minutes), func(b *testing.B) {
			a, ctx := newBenchArchive(b), b.Context()
			a.server.fill(b, size.baseMiB<<20)
			stop := a.start()
			baseFolder := path.Join(backupapi.BasesPrefix(a.store.Folder)+"20270101-000000", "run")
			_, err := (&Attempt{Store: a.store.inFolder(baseFolder), Log: slog.Default(), Source: benchSource(a.server.host)}).Save(ctx)
			check(b, errors.Join(err, a.write(size.minutes*60*writeRate, 10*writeRate)))
			moment, keys := time.Now().Add(time.Second), a.server.DBSize(ctx).Val()
			a.awaitCovered(moment)
			stop()
			a.server.stop()
			load := func(dir string) {
				server := startBare(b, dir, "--appendonly", "yes")
				check(b, redistest.Expect(server.DBSize(ctx).Val() == keys, keys, nil))
				server.stop()
			}

			dir := b.TempDir()
			began := time.Now()
			_, err = Restore(ctx, Volume{UID: "uid", DataDir: dir, NodeDir: dir, Moment: backupapi.Moment{Time: moment}}, a.store.Store, rightKeys)
			check(b, err)
			load(dir)
			ours := time.Since(began)

			// The server has moved the file into its folder.
			_, err = a.store.client.FPutObject(ctx, bucket, a.store.key("whole"), filepath.Join(dir, "appendonlydir", agent.RestoredAOF), minio.PutObjectOptions{})
			check(b, errors.Join(err, os.RemoveAll(dir)))
			dir = b.TempDir()
			began = time.Now()
			check(b, a.store.client.FGetObject(ctx, bucket, a.store.key("whole"), filepath.Join(dir, agent.RestoredAOF), minio.GetObjectOptions{}))
			load(dir)
			b.ReportMetric(ours.Seconds(), "restore-s")
			b.ReportMetric(time.Since(began).Seconds(), "download+load-s")
		})
	}
}
