package load

import (
	"context"
	"crypto/sha256"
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

func (k Keys) client() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: k.Address, ReadTimeout: bulkTimeout, PoolSize: 1})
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
		if _, err := pipeline.Exec(ctx); err != nil {
			return err
		}
		// Waiting after each batch also keeps a large fill from overrunning the replicas' buffers.
		replicas, err := client.Wait(ctx, request.Replicas, bulkTimeout).Result()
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
		values, err := client.MGet(ctx, names...).Result()
		for i, found := range values {
			if found != value(names[i], keys.ValueSize) {
				missing = append(missing, first+i)
			}
		}
		return err
	})
	return missing, err
}

func erase(ctx context.Context, keys Keys) (None, error) {
	client := keys.client()
	defer client.Close()
	return None{}, keys.inBatches(func(_ int, names []string) error { return client.Del(ctx, names...).Err() })
}
