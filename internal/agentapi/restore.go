package agentapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
)

// A restore in place is a two-phase commit. A Job sends each shard to one pod. The operator has every pod prepare, and once
// all are RestorePrepared it has them commit. Until then it may have them discard. Each call may be repeated.
const (
	PathRestoreData    = "/v1/restore/data"
	PathRestorePrepare = "/v1/restore/prepare"
	PathRestoreCommit  = "/v1/restore/commit"
	PathRestoreDiscard = "/v1/restore/discard"
)

// TrailerLength says how many of the bytes sent to PathRestoreData count. Data that ends without it is incomplete.
const TrailerLength = "Data-Length"

// RestoreAttempt names one RedisRestore.
type RestoreAttempt struct {
	UID string `json:"uid"`
	// ID is the same for one that is applied again.
	ID string `json:"id"`
}

// RestorePhase is how far a pod is with a restore.
type RestorePhase string

// The phases, in order. The server does not run from RestoreVerifying to RestoreCommitting.
const (
	RestoreDownloaded RestorePhase = "downloaded"
	RestoreStopping   RestorePhase = "stopping"
	RestoreVerifying  RestorePhase = "verifying"
	RestorePrepared   RestorePhase = "prepared"
	RestoreCommitting RestorePhase = "committing"
	// RestoreFailed is a pod that has given up by itself, and goes on with its old data.
	RestoreFailed RestorePhase = "failed"
)

// RestoreStatus is a pod's part in restores. It is stored on the volume, so fields are only ever added.
type RestoreStatus struct {
	// IsKnown is false until the agent has read its volume.
	IsKnown bool `json:"isKnown,omitempty"`
	// Attempt and Phase are zero unless one is under way. Problem explains RestoreFailed.
	Attempt RestoreAttempt `json:"attempt,omitzero"`
	Phase   RestorePhase   `json:"phase,omitempty"`
	Problem string         `json:"problem,omitempty"`
	// Keys counts those of the shard that the pod has verified last.
	Keys int64 `json:"keys,omitempty"`
	// SetAside is the folder with the data that the last commit replaced, unless that was a replica's copy.
	SetAside string `json:"setAside,omitempty"`
	// Committed has the IDs of the latest restores that this volume went through.
	Committed []string `json:"committed,omitempty"`
}

// HasCommitted reports whether the volume went through the restore with this ID.
func (s RestoreStatus) HasCommitted(id string) bool { return slices.Contains(s.Committed, id) }

// maxCommitted is how many restores are remembered.
const maxCommitted = 64

// AddCommitted returns a list of IDs with one more, and without the oldest if it is full.
func AddCommitted(ids []string, id string) []string {
	return append(slices.Clone(ids[max(0, len(ids)+1-maxCommitted):]), id)
}

// RestoreShard is the first line that is sent to PathRestoreData. An AOF follows: a snapshot, and perhaps commands.
type RestoreShard struct {
	Attempt RestoreAttempt `json:"attempt"`
	// Pod is the one that is meant to get it.
	Pod           string           `json:"pod"`
	Index         int              `json:"index"`
	Slots         clustermap.Slots `json:"slots"`
	Engine        engine.Engine    `json:"engine"`
	SnapshotBytes int64            `json:"snapshotBytes"`
}

// SendShard gives the agent a shard to restore. write produces the AOF, and returns how many of its bytes count. If it
// fails, the agent keeps nothing.
func (c Client) SendShard(ctx context.Context, shard RestoreShard, write func(io.Writer) (length int64, err error)) error {
	body, sink := io.Pipe()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "https://"+c.address()+PathRestoreData, body)
	if err != nil {
		return err
	}
	request.Trailer = http.Header{TrailerLength: {""}}
	lengthField := request.Trailer[TrailerLength]
	written := make(chan error, 1)
	go func() {
		var length int64
		err := json.NewEncoder(sink).Encode(shard)
		if err == nil {
			length, err = write(sink)
		}
		lengthField[0] = strconv.FormatInt(length, 10)
		written <- err
		sink.CloseWithError(err)
	}()

	transport := &http.Transport{
		DisableKeepAlives: true,
		DialTLSContext:    func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dialTLS(ctx) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return sendFailure(shard.Pod, err, written)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return sendFailure(shard.Pod, fmt.Errorf("the agent answered %s: %s", response.Status, bytes.TrimSpace(reason)), written)
	}
	return nil
}

// sendFailure prefers the error of the data's source, if that is what ended the request.
func sendFailure(pod string, err error, written <-chan error) error {
	select {
	case cause := <-written:
		if cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
			return cause
		}
	default:
	}
	return fmt.Errorf("sending the data to %s: %w", pod, err)
}
