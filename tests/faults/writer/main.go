// Command writer runs the fault suite's Redis clients in a pod, where DNS, Services and partitions apply to them.
package main

import (
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

func main() {
	logging.Disable() // Failed calls are expected, and each stream counts its own.
	server := http.Server{Addr: ":" + strconv.Itoa(load.Port), Handler: load.NewHandler(), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
