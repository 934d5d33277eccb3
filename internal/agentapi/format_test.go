package agentapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// The files in testdata are what agents and operators of other releases send and expect. Add to them, and never change
// what is there.

func golden(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	redistest.Must(t, err)
	return content
}

// expectGolden fails unless content is the golden file but for white space. The order of the fields counts, because the
// settings are known by their hash.
func expectGolden(t *testing.T, name string, content []byte) {
	t.Helper()
	var indented bytes.Buffer
	redistest.Must(t, json.Indent(&indented, content, "", "  "))
	if diff := cmp.Diff(string(golden(t, name)), indented.String()+"\n"); diff != "" {
		t.Errorf("%s.json, -want +got:\n%s", name, diff)
	}
}

// unsetFields returns the paths of the JSON fields in value that have their zero value.
func unsetFields(path string, value reflect.Value) []string {
	if value.IsZero() {
		return []string{path}
	}
	if _, encodesItself := value.Interface().(interface{ MarshalText() ([]byte, error) }); encodesItself {
		return nil
	}
	var unset []string
	switch value.Kind() {
	case reflect.Pointer:
		unset = unsetFields(path, value.Elem())
	case reflect.Slice:
		unset = unsetFields(path+"[0]", value.Index(0))
	case reflect.Map:
		for key, element := range value.Seq2() {
			unset = append(unset, unsetFields(fmt.Sprintf("%s[%v]", path, key), element)...)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			field := value.Type().Field(i)
			if field.IsExported() && field.Tag.Get("json") != "-" {
				unset = append(unset, unsetFields(path+"."+field.Name, value.Field(i))...)
			}
		}
	}
	return unset
}

func expectSameFormat[T any](t *testing.T, name string) {
	t.Helper()
	var message T
	redistest.Must(t, json.Unmarshal(golden(t, name), &message))
	content, err := json.Marshal(message)
	redistest.Must(t, err)
	expectGolden(t, name, content)
	if unset := unsetFields(name, reflect.ValueOf(message)); len(unset) > 0 {
		t.Errorf("%s.json does not set %q", name, unset)
	}
}

func TestMessagesKeepTheirJSON(t *testing.T) {
	expectSameFormat[agentapi.Status](t, "status")
	expectSameFormat[agentapi.Request](t, "request")
	expectSameFormat[agentapi.Settings](t, "settings")
	expectSameFormat[agentapi.Pod](t, "pod")
	expectSameFormat[lease.Beat](t, "beat")
	expectSameFormat[lease.Answer](t, "answer")
	expectSameFormat[lease.Candidacy](t, "candidacy")
}

func TestSettingsThatFitAreStoredAsPlainJSON(t *testing.T) {
	settings, err := agentapi.DecodeSettings(golden(t, "settings"))
	redistest.Must(t, err)
	expectGolden(t, "settings", settings.Encode(1<<20))
}

func TestConstantsKeepTheirValues(t *testing.T) {
	for want, got := range map[string]string{
		"/livez":        agentapi.PathLive,
		"/readyz":       agentapi.PathReady,
		"/v1/status":    agentapi.PathStatus,
		"/v1/watch":     agentapi.PathWatch,
		"/v1/handover":  agentapi.PathHandover,
		"/v1/dismiss":   agentapi.PathDismiss,
		"/v1/kill":      agentapi.PathKill,
		"/v1/set-aside": agentapi.PathSetAside,
		"/v1/release":   agentapi.PathRelease,
		"/v1/cut-over":  agentapi.PathCutOver,
		"/v1/tunnel":    agentapi.PathTunnel,
		"/v1/gate":      agentapi.PathGate,
		"/v1/external":  agentapi.PathExternal,
		"loading":       string(agentapi.Loading),
		"up":            string(agentapi.Up),
		"busy":          string(agentapi.Busy),
		"frozen":        string(agentapi.Frozen),
		"exited":        string(agentapi.Exited),
		"unreadable":    string(agentapi.Unreadable),
		"misconfigured": string(agentapi.Misconfigured),
		"held":          string(agentapi.Held),
		"introducing":   string(agentapi.Introducing),
		"retiring":      string(agentapi.Retiring),
		"unsuitable":    string(agentapi.SourceUnsuitable),
		"diverged":      string(agentapi.SourceDiverged),
		"9379":          fmt.Sprint(agentapi.Port(6379)),

		"/v1/lease/beats":   agentapi.PathBeats,
		"/v1/lease/vote":    agentapi.PathVote,
		"/v1/lease/elect":   agentapi.PathElect,
		"/v1/lease/dismiss": agentapi.PathDismissReplicas,
		"/v1/lease/witness": agentapi.PathWitness,
		"/v1/lease/close":   agentapi.PathCloseTerm,
		"suspended":         string(agentapi.Suspended),

		"votes for it":                 string(lease.InFavour),
		"still hears from the primary": string(lease.Promised),
		"is a candidate itself":        string(lease.Standing),
	} {
		if got != want {
			t.Errorf("%q has become %q", want, got)
		}
	}
}
