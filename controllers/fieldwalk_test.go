package controllers_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/controllers"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// specField is one field in one kind's spec, with the blocks that lead to it.
type specField struct {
	kind, path string
	// id is the declaring type and the Go name.
	id    string
	trail []reflect.StructField
}

// fieldsOf lists the fields of our own types. One that has a Kubernetes type counts as a whole.
func fieldsOf(kind string) []specField {
	spec, _ := env.Scheme.AllKnownTypes()[v1beta2.GroupVersion.WithKind(kind)].FieldByName("Spec")
	var fields []specField
	var walk func(specField, reflect.Type)
	walk = func(parent specField, block reflect.Type) {
		for member := range block.Fields() {
			f := specField{kind, parent.path, block.Name() + "." + member.Name, append(slices.Clone(parent.trail), member)}
			if name, _, _ := strings.Cut(member.Tag.Get("json"), ","); name != "" {
				f.path += "." + name
			}
			inner := member.Type
			if inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
				inner = inner.Elem()
			}
			switch {
			case testedElsewhere[f.id] != "":
			case inner.Kind() == reflect.Struct && inner.PkgPath() == spec.Type.PkgPath():
				walk(f, inner)
			default:
				fields = append(fields, f)
			}
		}
	}
	walk(specField{path: "spec"}, spec.Type)
	return fields
}

func (f specField) values() []string {
	if values, ok := valuesByField[f.id]; ok {
		return values
	}
	return valuesByType[f.trail[len(f.trail)-1].Type]
}

// excuse returns the field's name in withoutEffect, or "".
func (f specField) excuse() string {
	for name, pattern := range withoutEffect {
		if pattern.MatchString(f.kind + " " + f.path) {
			return name
		}
	}
	return ""
}

// with returns a resource in which the field can act and has this value. With "", it is left alone.
func (s *space) with(f specField, value string) v1beta2.Instance {
	s.t.Helper()
	resource := s.resource(f.kind, `{metadata: {annotations: {b: b, c: c}}, spec: {kubernetesConfig: {redisSecret: {name: a}}}}`)
	at := reflect.ValueOf(resource).Elem().FieldByName("Spec")
	for i, member := range f.trail {
		if need := needs[at.Type().Name()+"."+member.Name]; need != "" {
			s.must(yaml.UnmarshalStrict([]byte(need), at.Addr().Interface()))
		}
		switch at = at.FieldByIndex(member.Index); {
		case i == len(f.trail)-1:
		case at.Kind() == reflect.Slice:
			at = at.Index(0)
		case at.Kind() == reflect.Pointer:
			if at.IsNil() {
				at.Set(reflect.New(at.Type().Elem()))
			}
			at = at.Elem()
		}
	}
	if value != "" {
		at.SetZero()
		s.must(yaml.UnmarshalStrict([]byte(value), at.Addr().Interface()))
	}
	return resource
}

// provide makes everything that the values can refer to.
func (s *space) provide(kind string) {
	ca := redistest.NewAuthority(s.t)
	for _, name := range []string{"a", "b", "c"} {
		pair := ca.Issue(name, time.Hour)
		data := map[string]string{"password": name, "b": "key b", "c": "key c", "user.acl": "user " + name + " on", "ca.crt": string(ca.PEM)}
		for _, file := range []string{"tls", "b", "c"} {
			data[file+".crt"], data[file+".key"] = string(pair.Cert), string(pair.Key)
		}
		s.putSecret(name, data)
		config := "syslog-ident " + name
		s.must(s.Create(s.t.Context(), &corev1.ConfigMap{
			ObjectMeta: named(name), Data: map[string]string{"redis-additional.conf": config, "redis-sentinel-additional.conf": config},
		}))
		if kind == v1beta2.KindRedisSentinel {
			s.create(v1beta2.KindRedisReplication, "metadata: {name: "+name+"}")
		}
	}
}

// describe puts objects into words, less what is random or only remembers the past.
func (s *space) describe(objects []client.Object) map[string]string {
	described := map[string]string{}
	for _, object := range objects {
		var content []byte
		var err error
		switch object := object.(type) {
		case *appsv1.StatefulSet:
			content, err = json.Marshal(object.Spec)
		case *policyv1.PodDisruptionBudget:
			content, err = json.Marshal(object.Spec)
		case *corev1.Service:
			for i := range object.Spec.Ports {
				object.Spec.Ports[i].NodePort = 0
			}
			content = fmt.Append(nil, object.Spec.Type, object.Spec.Selector, object.Spec.Ports, object.Spec.LoadBalancerSourceRanges)
		case *networkingv1.NetworkPolicy:
			content, err = json.Marshal(object.Spec)
		case *corev1.Secret:
			if object.Data[agentapi.SettingsKey] == nil { // The others follow from the settings, or are random.
				continue
			}
			settings, _, readErr := k8sutils.ReadSettings(object)
			s.must(readErr)
			settings.Credentials, settings.Retiring, settings.LastKnownGood, settings.NodePorts = agentapi.Credentials{}, nil, nil, nil
			settings.Rotation, settings.Bus, settings.External = agentapi.Rotation{}, nil, nil
			for i, user := range settings.Users {
				if user.Name == agentapi.ExporterUser {
					settings.Users[i].Rules = nil
				}
			}
			content, err = json.Marshal(settings)
		}
		s.must(err)
		delete(object.GetAnnotations(), "redis.opstreelabs.in/applied")
		described[fmt.Sprintf("%T %s", object, object.GetName())] = fmt.Sprint(object.GetLabels(), object.GetAnnotations(), string(content))
	}
	return described
}

func TestEveryFieldShapesTheObjects(t *testing.T) {
	t.Parallel()
	docs, err := os.ReadFile("../docs/api.md")
	redistest.Must(t, err)
	_, listed, _ := strings.Cut(string(docs), "## Fields without effect")
	for _, kind := range allKinds {
		t.Run(kind, func(t *testing.T) {
			s, designer := newSpace(t), controllers.NewDesigner(manager)
			s.provide(kind)
			design := func(f specField, value string) (described map[string]string) {
				testenv.Eventually(t, func() error { // The cache may not have what was just provided.
					objects, finalizer, err := designer.Design(t.Context(), s.with(f, value))
					described = s.describe(objects)
					described["finalizer"] = fmt.Sprint(finalizer)
					if err != nil && !strings.Contains(err.Error(), "does not exist") {
						t.Errorf("%s: %s: %v", f.path, value, err)
						return nil
					}
					return err
				})
				return described
			}
			for _, f := range fieldsOf(kind) {
				if len(f.values()) == 0 {
					t.Errorf("%s (%s) needs values to try", f.path, f.id)
				}
				last, excuse := design(f, ""), f.excuse()
				for _, value := range f.values() {
					now := design(f, value)
					if maps.Equal(now, last) != (excuse != "") {
						t.Errorf("%s: %s has an effect: %t; listed as having none: %t", f.path, value, !maps.Equal(now, last), excuse != "")
					}
					last = now
					resource := s.with(f, value)
					resource.Default()
					warned := slices.ContainsFunc(resource.Warnings(), func(w string) bool { return strings.Contains(w, excuse) && strings.Contains(w, "no effect") })
					if excuse != "" && (!warned || !strings.Contains(listed, "`"+excuse+"`")) {
						t.Errorf("%s has no effect, so it needs a warning (%t) and a line in docs/api.md", f.path, warned)
					}
				}
			}
		})
	}
}

// How objects are written does not depend on where a block stands, so each field is walked in the first place it acts.
func TestEveryFieldIsSetChangedAndUnset(t *testing.T) {
	t.Parallel()
	walked := map[string]bool{}
	for _, kind := range allKinds {
		var fields []specField
		for _, f := range fieldsOf(kind) {
			if f.excuse() == "" && !walked[f.id] {
				walked[f.id], fields = true, append(fields, f)
			}
		}
		for part := range slices.Chunk(fields, 25) {
			t.Run(kind+" from "+part[0].path, func(t *testing.T) {
				s := newSpace(t)
				s.provide(kind)
				s.walk(part)
			})
		}
	}
}

func (s *space) walk(fields []specField) {
	var w *walker
	for i, f := range fields {
		if base := s.with(f, ""); w == nil || !reflect.DeepEqual(w.base, base) {
			w = s.newWalker(base, fmt.Sprint("cache", i))
		}
		for _, value := range f.values() {
			before := w.state
			w.moveTo(s.with(f, value), func() error {
				return redistest.Expect(!maps.Equal(before, w.state), "no change from "+f.path+": "+value, nil)
			})
		}
		if slices.Contains(cannotBeUndone, f.id) {
			w = nil
			continue
		}
		w.moveTo(w.base, func() error {
			if diff := cmp.Diff(w.original, w.state); diff != "" {
				return errors.New("left over from " + f.path + ":\n" + diff)
			}
			return nil
		})
	}
}

// walker changes one stored resource, and looks at what the API server then holds for it.
type walker struct {
	*space
	stored, base, last v1beta2.Instance
	original, state    map[string]string
}

func (s *space) newWalker(base v1beta2.Instance, name string) *walker {
	w := &walker{space: s, stored: base.DeepCopyObject().(v1beta2.Instance), base: base, last: base}
	w.stored.SetName(name)
	w.stored.SetLabels(map[string]string{"walker": name})
	s.must(s.Create(s.t.Context(), w.stored))
	s.settle(w.stored)
	w.look()
	w.original = w.state
	return w
}

// look reports whether all StatefulSets exist, which they do not while one is replaced.
func (w *walker) look() bool {
	objects := w.objectsOf(w.stored, client.MatchingLabels{"walker": w.stored.GetName()})
	w.state = w.describe(slices.Collect(maps.Values(objects)))
	now := w.reload(w.stored)
	w.state["finalizers"] = fmt.Sprint(now.GetFinalizers())
	if c := meta.FindStatusCondition(now.Common().Conditions, v1beta2.ConditionStalled); strings.Contains(c.Message, "while the instance runs") {
		w.state["refusal"] = c.Message + fmt.Sprint(c.ObservedGeneration)
	}
	set := objects["StatefulSet "+k8sutils.Describe(w.stored, k8sutils.Platform{})[0].Name]
	return set != nil && set.GetDeletionTimestamp() == nil
}

func (w *walker) moveTo(next v1beta2.Instance, check func() error) {
	w.t.Helper()
	patch, err := client.MergeFrom(w.last).Data(next)
	w.must(err)
	w.last = next
	w.change(w.stored, string(patch))
	w.settle(w.stored)
	testenv.Eventually(w.t, func() error {
		if !w.look() {
			return fmt.Errorf("no StatefulSet after %s", patch)
		}
		return check()
	})
}
