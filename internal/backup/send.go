package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// shardsAtOnce keeps the segments that are read ahead within the Job's memory.
const shardsAtOnce = 3

// Sender downloads a backup, or a moment of an archive, and passes each shard on to the agent of a running pod. It needs no
// disk, and the agents need no access to the store.
type Sender struct {
	Store  *Store
	Target backupapi.Target
	// Token is that of the instance's agents.
	Token string

	shards, shardsDone atomic.Int32
	bytes              atomic.Int64
}

// Send returns once every shard has been verified and is on its pod's volume.
func (s *Sender) Send(ctx context.Context) (backupapi.Report, error) {
	target := Volume{Cluster: s.Target.Cluster, Moment: s.Target.Moment}
	data, err := target.findData(ctx, s.Store, true)
	if err != nil {
		return backupapi.Report{}, err
	}
	if leaders := len(s.Target.Pods); data.shards > leaders {
		return backupapi.Report{}, permanent("the backup has %d shards, and the RedisCluster has %d: "+
			"raise its clusterSize to %[1]d, restore, and then lower it again", data.shards, leaders)
	}
	s.shards.Store(int32(data.shards))

	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(shardsAtOnce)
	for i := range data.shards {
		senders.Go(func() error {
			return data.withSnapshot(i, func(folder *Store, m manifest) error { return s.sendShard(ctx, folder, m, data.stream, i) })
		})
	}
	err = senders.Wait()
	report := s.progress()
	report.RestoredFrom = data.String()
	return report, err
}

// sendShard sends a snapshot of the backup m in folder, and then the stream if there is one.
func (s *Sender) sendShard(ctx context.Context, folder *Store, m manifest, stream *replay, index int) error {
	own, pod := m.Shards[index], s.Target.Pods[index]
	description := agentapi.RestoreShard{
		Attempt: agentapi.RestoreAttempt{UID: s.Target.UID, ID: s.Target.RestoreID},
		Pod:     pod.Name, Index: index, Slots: own.Slots, Engine: own.Engine, SnapshotBytes: own.Bytes,
	}
	err := agentapi.Client{Server: pod.Server, Token: s.Token}.SendShard(ctx, description, func(agent io.Writer) (int64, error) {
		out := io.MultiWriter(agent, byteCounter{&s.bytes})
		if err := folder.copyShard(ctx, own, out); err != nil || stream == nil {
			return own.Bytes, err
		}
		var head bytes.Buffer
		if err := folder.download(ctx, own.File, &head, snapshotFieldsSize); err != nil {
			return 0, folder.explain(err)
		}
		return stream.writeAfter(ctx, &head, out, m, index)
	})
	if err == nil {
		s.shardsDone.Add(1)
	}
	return err
}

func (s *Sender) progress() backupapi.Report {
	return backupapi.Report{Shards: s.shards.Load(), ShardsDone: s.shardsDone.Load(), Bytes: s.bytes.Load()}
}

// ServeHTTP answers with the progress.
func (s *Sender) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(s.progress())
}

type byteCounter struct{ total *atomic.Int64 }

func (c byteCounter) Write(content []byte) (int, error) {
	c.total.Add(int64(len(content)))
	return len(content), nil
}
