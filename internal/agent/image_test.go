package agent

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestBundledModules(t *testing.T) {
	for name, c := range map[string]struct{ files, custom, want string }{
		"an image with none": {},
		"Redis 8": {
			files: "usr/local/lib/redis/modules/rejson.so usr/local/lib/redis/modules/README",
			want:  "loadmodule /usr/local/lib/redis/modules/rejson.so\n",
		},
		"redis-stack": {
			files: "opt/redis-stack/lib/redisgears.so opt/redis-stack/lib/libredisgears_v8_plugin.so opt/redis-stack/lib/rejson.so",
			want: "loadmodule /opt/redis-stack/lib/rejson.so\n" +
				"loadmodule /opt/redis-stack/lib/redisgears.so v8-plugin-path /opt/redis-stack/lib/libredisgears_v8_plugin.so\n",
		},
		"one that the user loads": {
			files:  "opt/redis-stack/lib/redisearch.so usr/lib/valkey/libjson.so",
			custom: "loadmodule /opt/redis-stack/lib/redisearch.so TIMEOUT 100",
			want:   "loadmodule /usr/lib/valkey/libjson.so\n",
		},
	} {
		root := redistest.Dir(t)
		for file := range strings.FieldsSeq(c.files) {
			redistest.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o700))
			redistest.Must(t, os.WriteFile(filepath.Join(root, file), nil, 0o600))
		}
		custom, err := redisconf.Parse("", c.custom)
		redistest.Must(t, err)
		if got := strings.ReplaceAll(bundledModules(root, custom).String(), root, ""); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAServerIsAskedForItsDirectives(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		program, err := findProgram(t.Context(), string(build), false)
		redistest.Must(t, err)
		for name, want := range map[string]bool{
			"cluster-node-timeout":             true,
			"dual-channel-replication-enabled": program.engine.Flavor == engine.Valkey,
		} {
			if got, err := program.hasDirective(t.Context(), redistest.Dir(t), name); got != want || err != nil {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
	})
}

func TestBusProtectionIsWaivedOnlyWhereItExists(t *testing.T) {
	options := Options{Pod: agentapi.Pod{Mode: agentapi.Cluster}, Path: string(redistest.Builds(t)[0]), ConfigDir: redistest.Dir(t)}
	env, err := newEnvironment(t.Context(), options, slog.New(slog.DiscardHandler))
	redistest.Must(t, err)
	if got := renderConfig(env, &settings{}).Value(busProtectionDirective, "absent"); got != "absent" {
		t.Errorf("%s gets the value %s", env.release(), got)
	}
	env.build.hasBusProtection = true
	if got := renderConfig(env, &settings{}).Value(busProtectionDirective, "absent"); got != "no" {
		t.Errorf("a server that has the directive gets the value %s", got)
	}
}
