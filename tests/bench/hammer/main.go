// Command hammer sends one command over many connections for a fixed time, and prints the rate and the latency. Unlike
// redis-benchmark, it can follow each write with WAIT. With no address it waits for SIGTERM, so that it can be a pod.
package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	address     = flag.String("address", "", "the server")
	baseline    = flag.String("baseline", "", "a second server, to compare the first with")
	command     = flag.String("command", "set", "set, get, or idle to send nothing more after one SET")
	wait        = flag.String("wait", "", "after to send WAIT 1 when the reply has come, or pipelined to send it with the writes")
	connections = flag.Int("connections", 50, "how many there are")
	pipeline    = flag.Int("pipeline", 1, "commands in each round trip")
	valueSize   = flag.Int("size", 100, "bytes in a value")
	duration    = flag.Duration("duration", 2*time.Second, "how long to go on")
)

// exchange is a request, and a reply of the length that it must get.
type exchange struct{ request, reply []byte }

func encode(words ...string) []byte {
	request := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	return request
}

func main() {
	flag.Parse()
	if *address == "" {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		<-ctx.Done()
		return
	}
	if err := run(); err != nil {
		log.Println(err)
		syscall.Exit(1)
	}
}

func run() error {
	value := strings.Repeat("v", *valueSize)
	key := "key" + strconv.Itoa(*valueSize)
	set := exchange{encode("SET", key, value), []byte("+OK\r\n")}
	conns, err := connect(*address, set)
	if err != nil {
		return err
	}
	if *command == "idle" {
		fmt.Println("connected")
		time.Sleep(*duration)
		return nil
	}

	one := set
	if *command == "get" {
		one = exchange{encode("GET", key), fmt.Appendf(nil, "$%d\r\n%s\r\n", len(value), value)}
	}
	if *baseline != "" {
		baselineConns, err := connect(*baseline, set)
		if err != nil {
			return err
		}
		return compare(conns, baselineConns, roundOf(one))
	}
	result, err := hammer(conns, roundOf(one), *duration)
	if err != nil {
		return err
	}
	slices.Sort(result.latencies)
	fmt.Printf("%.0f %d\n", result.rate(), result.latencies[len(result.latencies)/2].Microseconds())
	return nil
}

// connect opens the connections, and makes one exchange on each.
func connect(address string, first exchange) ([]net.Conn, error) {
	conns := make([]net.Conn, *connections)
	for i := range conns {
		conn, err := (&net.Dialer{}).DialContext(context.Background(), "tcp", address)
		if err != nil {
			return nil, err
		}
		conns[i] = conn
		if err := first.run(conn, make([]byte, len(first.reply))); err != nil {
			return nil, err
		}
	}
	return conns, nil
}

// result has a latency for each pipeline.
type result struct {
	latencies []time.Duration
	took      time.Duration
}

func (r result) commands() int { return len(r.latencies) * *pipeline }
func (r result) rate() float64 { return float64(r.commands()) / r.took.Seconds() }

// hammer repeats the round on all connections at once.
func hammer(conns []net.Conn, round []exchange, duration time.Duration) (result, error) {
	latencies := make([][]time.Duration, len(conns))
	began := time.Now()
	var clients errgroup.Group
	for i, conn := range conns {
		clients.Go(func() (err error) {
			latencies[i], err = repeat(conn, round, began.Add(duration))
			return err
		})
	}
	err := clients.Wait()
	return result{latencies: slices.Concat(latencies...), took: time.Since(began)}, err
}

// roundOf returns the exchanges that count as one pipeline.
func roundOf(one exchange) []exchange {
	batch := exchange{bytes.Repeat(one.request, *pipeline), bytes.Repeat(one.reply, *pipeline)}
	confirmation := exchange{encode("WAIT", "1", "0"), []byte(":1\r\n")}
	switch *wait {
	case "after":
		return []exchange{batch, confirmation}
	case "pipelined":
		return []exchange{{slices.Concat(batch.request, confirmation.request), slices.Concat(batch.reply, confirmation.reply)}}
	default:
		return []exchange{batch}
	}
}

func repeat(conn net.Conn, round []exchange, until time.Time) (latencies []time.Duration, err error) {
	buffer := make([]byte, min(len(round[0].reply), 64<<10))
	for sent := time.Now(); sent.Before(until) && err == nil; sent = time.Now() {
		for _, e := range round {
			err = cmp.Or(err, e.run(conn, buffer))
		}
		latencies = append(latencies, time.Since(sent))
	}
	return latencies, err
}

// run checks only the type of the reply, and its length.
func (e exchange) run(conn net.Conn, buffer []byte) error {
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	if _, err := conn.Write(e.request); err != nil {
		return err
	}
	for read := 0; read < len(e.reply); {
		size, err := io.ReadAtLeast(conn, buffer[:min(len(buffer), len(e.reply)-read)], 1)
		if err != nil {
			return err
		}
		if buffer[0] != e.reply[read] {
			return fmt.Errorf("the server answers %.80q", buffer[:size])
		}
		read += size
	}
	return nil
}
