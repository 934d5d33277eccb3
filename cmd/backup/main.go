// Command backup saves, restores and deletes backups and keeps archives, in the pods that the operator makes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	_ "golang.org/x/crypto/x509roots/fallback" // The image has no CA certificates.

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/backup"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const terminationLog = "/dev/termination-log"

func main() {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	message, err := run(log, os.Args[1:])
	code := 0
	if err != nil {
		if message, code = []byte(err.Error()), 1; backup.IsPermanent(err) {
			code = backupapi.ExitPermanent
		}
	}
	log.Info("Finished", "succeeded", err == nil, "result", message)
	if err := os.WriteFile(terminationLog, message, 0o644); err != nil {
		log.Error("Cannot report to the operator", "error", err)
		code = 1
	}
	os.Exit(code)
}

func run(log *slog.Logger, args []string) ([]byte, error) {
	if len(args) == 2 && args[0] == backupapi.Install {
		return nil, agent.Install(args[1])
	}
	if len(args) != 1 {
		return nil, errors.New("usage: backup save | find | restore | send | delete | archive | list | verify | install PATH")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	report, err := backup.RunFromEnv(ctx, args[0], log)
	if err != nil {
		return nil, err
	}
	return json.Marshal(report)
}
