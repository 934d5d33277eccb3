package load

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// The timings of a route. There are dozens of routes on each node, so each writes seldom.
const (
	routePeriod  = 100 * time.Millisecond
	reloadPeriod = 250 * time.Millisecond
)

// follower writes along the routes of a Journal.
type follower struct {
	node string
	file *os.File
	bits atomic.Int64
}

// Follow keeps one client writing along each of the journal's routes. It returns only when the journal fails.
func (j *Journal) Follow(ctx context.Context, node string) error {
	file, err := j.create(node)
	if err != nil {
		return err
	}
	defer file.Close()
	f := &follower{node: node, file: file}
	group, ctx := errgroup.WithContext(ctx)
	stops := map[Route]context.CancelFunc{}
	start := func(route Route) context.CancelFunc {
		running, stop := context.WithCancel(ctx)
		group.Go(func() error { return f.run(running, route) })
		return stop
	}
	for ticks := time.Tick(reloadPeriod); ctx.Err() == nil; <-ticks {
		routes, err := j.routes()
		if err != nil {
			return err
		}
		for route, stop := range stops {
			if !slices.Contains(routes, route) {
				stop()
				delete(stops, route)
			}
		}
		for _, route := range routes {
			if stops[route] == nil {
				stops[route] = start(route)
			}
		}
	}
	return group.Wait()
}

func (f *follower) run(ctx context.Context, route Route) error {
	client := route.Target.writerClient()
	defer client.Close()
	attempt := f.attempt
	if route.UsesRegister {
		attempt = f.access
	}
	time.Sleep(rand.N(routePeriod)) // Routes that start together would otherwise leave the same moments untested.
	for ticks := time.Tick(routePeriod); ctx.Err() == nil; <-ticks {
		write, err := attempt(context.WithoutCancel(ctx), client, route)
		if err != nil {
			reloadCluster(ctx, client)
			continue
		}
		if isAnonymous := write.Server == "" || write.Term == ""; isAnonymous && !route.UsesRegister {
			return fmt.Errorf("the server at %s did not say who it is", route.Target.Address)
		}
		line, err := json.Marshal(write)
		if err != nil {
			return err
		}
		if _, err := f.file.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// attempt sets a new bit. The same transaction asks the server who it is, so that the answer holds for this very write.
func (f *follower) attempt(ctx context.Context, client redis.UniversalClient, route Route) (Write, error) {
	write := Write{
		Instance: route.Instance, Shard: route.Shard, Direct: route.Direct, Client: f.node, Via: route.Target.Address,
		Key: route.Tag + filepath.Base(f.file.Name()), Bit: f.bits.Add(1),
	}
	transaction := client.TxPipeline()
	transaction.SetBit(ctx, write.Key, write.Bit, 1)
	replication, connection := transaction.Info(ctx, "replication"), redis.NewStringCmd(ctx, "client", "info")
	_ = transaction.Process(ctx, connection) // It only queues the command.
	write.Sent = time.Now()
	_, err := transaction.Exec(ctx)
	write.Answered = time.Now()
	write.Term = wordAfter(replication.Val(), "master_replid:")
	write.Server, _, _ = net.SplitHostPort(wordAfter(connection.Val(), "laddr="))
	return write, err
}

func wordAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	return rest[:max(0, strings.IndexAny(rest, " \r\n"))]
}
