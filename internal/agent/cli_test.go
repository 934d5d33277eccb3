package agent_test

import (
	"os"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func (p *pod) cli(args ...string) string {
	p.t.Helper()
	command, err := agent.CLI(p.options, args)
	redistest.Must(p.t, err)
	if password := string(p.settings.Password); password != "" && strings.Contains(command.String(), password) {
		p.t.Errorf("the password is in the arguments: %s", command)
	}
	output, err := command.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v: %s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestCLIUsesTLSAndThePresentPassword(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		g.secure(redistest.NewAuthority(t))
		p := g.pod(agentapi.Standalone, "pod-0")
		p.start()
		equal(t, "reply", p.cli("set", "key", "two words"), "OK")

		for _, password := range []string{"rotated 'one'", ""} {
			p.settings.Password = []byte(password)
			hash := p.mount()
			p.await("has the password", func(s agentapi.Status) bool { return s.Settings == hash })
			equal(t, "reply", p.cli("get", "key"), "two words")
		}
	})
}

func TestCLIFollowsRedirectsAndDropsTheContainersPassword(t *testing.T) {
	t.Setenv("REDISCLI_AUTH", "stale")
	p := newGroup(t, redistest.Builds(t)[0], inMemory).pod(agentapi.Cluster, "pod-0")
	p.settings.Password = nil
	p.mount()
	command, err := agent.CLI(p.options, []string{"ping"})
	redistest.Must(t, err)
	equal(t, "arguments end in -c ping", strings.HasSuffix(command.String(), " -c ping"), true)
	equal(t, "variables", len(command.Env), len(os.Environ())-1)

	p.options.Path = t.TempDir()
	_, err = agent.CLI(p.options, nil)
	redistest.Refused(t, err, "neither valkey-cli nor redis-cli")
}
