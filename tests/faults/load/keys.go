package load

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	bulkTimeout = 2 * time.Minute
	batchBytes  = 128 << 10
)

func key(prefix string, number int) string { return prefix + ":" + strconv.Itoa(number) }

// value does not compress, so that a dataset is as large on disk and on the wire as in memory.
func value(key string, size int) string {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(key))).Read(bytes)
	return string(bytes)
}

func (k Keys) client() redis.UniversalClient {
	return Target{Address: k.Address, Cluster: k.Cluster}.client(bulkTimeout)
}

// inBatches calls do with each batch of names and the number of its first key.
func (k Keys) inBatches(do func(first int, names []string) error) error {
	size := max(1, batchBytes/k.ValueSize)
	for first := 0; first < k.Count; first += size {
		names := make([]string, min(size, k.Count-first))
		for i := range names {
			names[i] = key(k.Prefix, first+i)
		}
		if err := do(first, names); err != nil {
			return err
		}
	}
	return nil
}

func fill(ctx context.Context, request FillRequest) (None, error) {
	client := request.client()
	defer client.Close()
	return None{}, request.inBatches(func(_ int, names []string) error {
		pipeline := client.Pipeline()
		for _, name := range names {
			pipeline.Set(ctx, name, value(name, request.ValueSize), 0)
		}
		server, single := client.(*redis.Client)
		if _, err := pipeline.Exec(ctx); err != nil || !single {
			return err
		}
		// Waiting after each batch also keeps a large fill from overrunning the replicas' buffers.
		replicas, err := server.Wait(ctx, request.Replicas, bulkTimeout).Result()
		if err == nil && int(replicas) < request.Replicas {
			err = fmt.Errorf("%d of %d replicas confirmed the keys", replicas, request.Replicas)
		}
		return err
	})
}

// findMissing returns the numbers of the keys that are absent or have a wrong value.
func findMissing(ctx context.Context, keys Keys) ([]int, error) {
	client := keys.client()
	defer client.Close()
	var missing []int
	err := keys.inBatches(func(first int, names []string) error {
		pipeline, values := client.Pipeline(), make([]*redis.StringCmd, len(names))
		for i, name := range names {
			values[i] = pipeline.Get(ctx, name)
		}
		_, _ = pipeline.Exec(ctx) // Each command has its own error.
		for i, found := range values {
			if err := found.Err(); err != nil && !errors.Is(err, redis.Nil) {
				return err
			}
			if found.Val() != value(names[i], keys.ValueSize) {
				missing = append(missing, first+i)
			}
		}
		return nil
	})
	return missing, err
}

func erase(ctx context.Context, keys Keys) (None, error) {
	client := keys.client()
	defer client.Close()
	return None{}, keys.inBatches(func(_ int, names []string) error {
		pipeline := client.Pipeline()
		for _, name := range names {
			pipeline.Del(ctx, name)
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
}
