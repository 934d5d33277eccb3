// Command writer runs the fault suite's Redis clients in a pod, where DNS, Services and partitions apply to them.
package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

func main() {
	logging.Disable() // Failed calls are expected, and each stream counts its own.
	if folder := os.Getenv(load.EnvJournal); folder != "" {
		journal := &load.Journal{Folder: folder}
		go func() { log.Fatal(journal.Follow(context.Background(), os.Getenv(load.EnvNode))) }()
	}
	server := http.Server{Addr: ":" + strconv.Itoa(load.Port), Handler: load.NewHandler(), ReadHeaderTimeout: time.Minute}
	if path := os.Getenv(load.EnvSocket); path != "" {
		listener, err := (&net.ListenConfig{}).Listen(context.Background(), "unix", path)
		if err != nil {
			log.Fatal(err)
		}
		go func() { log.Fatal(server.Serve(listener)) }()
		_, _ = io.Copy(io.Discard, os.Stdin) // The suite closes that, or dies.
		return
	}
	log.Fatal(server.ListenAndServe())
}
