package redact_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/internal/plugin/redact"
)

// unaware knows no secret, as for a user who may not read Secrets.
var unaware = redact.New(nil, nil)

func same(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestObject(t *testing.T) {
	for _, c := range [][2]string{
		{`{name: a, replicas: 3, paused: true, since: "2027-01-01T00:00:00Z"}`, ``},
		{`{image: "redis:8@sha256:0a", schedule: "0 3 * * *", limits: {memory: 1Gi}}`, ``},
		{`{selector: {matchLabels: {app: a}}, tolerations: [{value: spot}]}`, ``},
		{`{fieldOfALaterRelease: canary, managedFields: [{}]}`, `{fieldOfALaterRelease: (hidden)}`},
		{`{env: [{name: A, value: canary}, {name: SERVER_MODE, value: cluster}]}`, `{env: [{name: A, value: (hidden)}, {name: SERVER_MODE, value: cluster}]}`},
		{`{env: [{name: REDIS_ADDR, value: "redis://:canary@host:1"}]}`, `{env: [{name: REDIS_ADDR, value: "redis://host:1 (hidden)"}]}`},
		{`{args: [--leader-elect, --token=canary, canary]}`, `{args: [--leader-elect, (hidden), (hidden)]}`},
		{`{httpGet: {path: /canary, httpHeaders: [{name: SERVER_MODE, value: canary}]}}`, `{httpGet: {path: (hidden), httpHeaders: [{name: SERVER_MODE, value: (hidden)}]}}`},
		{`{annotations: {name: canary, redis.opstreelabs.in/switchover: any}}`, `{annotations: {name: (hidden), redis.opstreelabs.in/switchover: any}}`},
		{`{volumeAttributes: {key: canary}}`, `{volumeAttributes: {key: (hidden)}}`},
		{`{dynamicConfig: ["hz 5", "REQUIREPASS canary", "canary"]}`, `{dynamicConfig: ["hz 5", "requirepass (hidden)", (hidden)]}`},
		{`{additionalRedisConfig: "requirepass canary", host: "user:canary@host"}`, `{additionalRedisConfig: (hidden), host: (hidden)}`},
		{`{rules: ["+@read ~canary:* >canary ~*"]}`, `{rules: ["+@read (hidden) (hidden) ~*"]}`},
		{`{endpoint: "http://store:8333/", proxy: "user:canary@proxy"}`, `{endpoint: "http://store:8333", proxy: "proxy (hidden)"}`},
		{`{endpoint: "https://store/canary?a=canary", proxy: "http://canary:1/2@proxy"}`, `{endpoint: "https://store (hidden)", proxy: (hidden)}`},
		{`{promotionToken: canary, demotionToken: canary, logins: canary}`, `{promotionToken: (hidden), demotionToken: (hidden), logins: (hidden)}`},
		{`{terminated: {reason: Error, message: canary}}`, `{terminated: {reason: Error, message: (hidden)}}`},
	} {
		if c[1] == "" {
			c[1] = c[0]
		}
		if diff := cmp.Diff(decode(t, c[1]), unaware.Object(decode(t, c[0]))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c[0], diff)
		}
	}
}

func TestTextLosesWhatItQuotes(t *testing.T) {
	for message, want := range map[string]string{
		`The primary's Secret "a" isn't there`:                        `The primary's Secret "a" isn't there`,
		`container a keeps exiting (Error, code 1): canary | canary`:  `container a keeps exiting (Error, code 1): (hidden)`,
		`spec.a: Invalid value: "can\"ary": too long`:                 `spec.a: Invalid value: (hidden): too long`,
		`error="spec.a: Invalid value: \"canary\""`:                   `error="spec.a: Invalid value: (hidden)`,
		`ERR Error in ACL SETUSER modifier '>can'ary': Syntax error`:  `ERR Error in ACL SETUSER modifier (hidden): Syntax error`,
		"ERR unknown command `a`, with args beginning with: canary":   "ERR unknown command (hidden), with args beginning with: (hidden)",
		`Get "https://a:canary@store/b?X-Amz-Signature=canary": EOF`:  `Get "https://(hidden)store/b?(hidden)": EOF`,
		`admission webhook "policy" denied the request: A is canary.`: `admission webhook "policy" denied the request: (hidden)`,
	} {
		same(t, unaware.Text(message), want)
	}
}

func TestTextLosesTheValuesThatObjectsHide(t *testing.T) {
	object := decode(t, `{name: storefront, annotations: {owner: storefront}, env: [{name: A, value: canaryone}, {name: B, value: "true"}],
  args: ["login --token=canary-2 quickly"], dynamicConfig: ["masterauth canarythree"]}`)
	aware := redact.New([]map[string]any{object}, []string{"", "pw4"})
	same(t, aware.Text("storefront true quickly canaryone canary-2 canarythree pw4"), "storefront true quickly (hidden) (hidden) (hidden) (hidden)")
}

func TestEvent(t *testing.T) {
	for want, event := range map[string]corev1.Event{
		"Pulling image":                    {Reason: "Pulling", Message: "Pulling image"},
		"a-1 is the primary":               {Reason: "PrimaryChanged", ReportingController: "redis-operator", Message: "a-1 is the primary"},
		"Readiness probe failed: (hidden)": {Reason: "Unhealthy", Message: "Readiness probe failed: canary"},
		"(hidden)":                         {Reason: "FailedPostStartHook", Message: "Exec lifecycle hook ([canary]) failed"},
	} {
		same(t, unaware.Event(&event), want)
	}
}

func TestConfigKeepsItsLineNumbers(t *testing.T) {
	same(t, unaware.Config("# canary\nmaxmemory 1gb # canary\n\nuser a on >canary\nrename-command FLUSHALL canary"),
		"\nmaxmemory 1gb\n\nuser (hidden)\nrename-command (hidden)\n")
}

func TestInfo(t *testing.T) {
	same(t, unaware.Info("# Memory\r\nused_memory:1\r\n# search_index\r\nname:canary\r\n# Errorstats\r\nerrorstat_OOM:count=1\r\nerrorstat_CANARY:count=1\r\n"),
		"# Memory\nused_memory:1\n# Errorstats\nerrorstat_OOM:count=1\n")
	same(t, unaware.Info("NOAUTH Authentication required.\n"), "")
}

func TestLog(t *testing.T) {
	stamp := strings.NewReplacer("@", "7:M 03 Jan 2027 01:02:03.456 *").Replace
	same(t, unaware.Log(stamp(`time=2027-01-03T01:02:03Z level=INFO msg="Handed over" primary=a-1
@ Valkey version=9.1.0, bits=64
@ Connecting to PRIMARY 10.0.0.1:6379
@ a script logs canary
>>> 'requirepass canary'
@ MASTER MODE enabled (user request from 'id=4 addr=10.0.0.2:1 name=canary')
@ +sdown master mymaster 10.0.0.1 6379
@ +set master mymaster 10.0.0.1 6379 auth-pass canary
@ 100 changes in 300 seconds. Saving...
@ Client id=9 addr=10.0.0.2:1 name=canary closed for overcoming of output buffer limits.
@ Redis 8.8.0 crashed by signal: 11, si_code: 1
argv[1]: '"canary"'
@ key 'canary' found in DB containing the following object:
`)), stamp(`time=2027-01-03T01:02:03Z level=INFO msg="Handed over" primary=a-1
@ Valkey version=9.1.0, bits=64
@ Connecting to PRIMARY 10.0.0.1:6379
(lines hidden: 2)
@ MASTER MODE enabled (user request from '(hidden)
@ +sdown master mymaster 10.0.0.1 6379
(lines hidden: 1)
@ 100 changes in 300 seconds. saving
@ Client (hidden) closed for overcoming of output buffer limits
@ redis 8.8.0 crashed by signal
(lines hidden: 2)
`))
}
