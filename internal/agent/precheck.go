package agent

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// precheck returns a refusedError for the faults that a dry run cannot find. The throwaway server has other paths, no
// peers and no data, and never sees an ACL volume that could not be parsed. running is the real server's last INFO.
func precheck(env *environment, s *settings, running redis.Info) error {
	if s.fileError != nil {
		return refusedError(s.fileError.Error())
	}
	for _, directive := range s.custom {
		if err := checkPath(env.DataDir, directive); err != nil {
			return err
		}
	}
	if err := checkPeerTLS(env, s.custom); err != nil {
		return err
	}
	return checkDatabases(s.custom, running)
}

// checkPath refuses a unixsocket or a logfile that the server could not create.
func checkPath(dataDir string, d redisconf.Directive) error {
	if len(d.Args) != 1 {
		return nil
	}
	path := d.Args[0]
	isSocket := d.Name == "unixsocket"
	isLogFile := d.Name == "logfile" && path != ""
	if !isSocket && !isLogFile {
		return nil
	}
	if !filepath.IsAbs(path) {
		if isSocket {
			return refuse(d, "the path must be absolute")
		}
		path = filepath.Join(dataDir, path)
	}
	if unix.Access(path, unix.W_OK) == nil {
		return nil
	}
	if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
		return refuse(d, "cannot write to its folder: "+err.Error())
	}
	return nil
}

// checkPeerTLS refuses to turn TLS off for the links between servers that listen only for TLS.
func checkPeerTLS(env *environment, custom redisconf.Config) error {
	if env.Pod.TLS == nil { // With AllowsPlaintext, the servers may be on their way to that.
		return nil
	}
	required := []string{"tls-replication"}
	if env.isCluster() {
		required = append(required, "tls-cluster")
	}
	for _, name := range required {
		if !strings.EqualFold(custom.Value(name, "yes"), "yes") {
			return refuseLast(custom, name, "the servers listen only for TLS, and could not reach each other")
		}
	}
	return nil
}

// checkDatabases refuses a number of databases that leaves out one which holds keys.
func checkDatabases(custom redisconf.Config, running redis.Info) error {
	count, _ := strconv.Atoi(custom.Value("databases", "")) // The dry run refuses what is no number.
	highest := -1
	for database := range running.Databases {
		highest = max(highest, database)
	}
	if count > 0 && highest >= count {
		return refuseLast(custom, "databases", fmt.Sprintf("database %d holds keys, which the server could not load again", highest))
	}
	return nil
}

// refuseLast blames the last directive of this name, which is the one in effect. There must be one.
func refuseLast(custom redisconf.Config, name, reason string) error {
	lines := custom.Only(name)
	return refuse(lines[len(lines)-1], reason)
}
