package main

import (
	"runtime"
	"runtime/debug"
)

// The agent's memory counts toward the server's limit, and its work fits one thread.
func init() {
	debug.SetGCPercent(25)
	runtime.GOMAXPROCS(1)
}
