package install

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/config/crd"
	"github.com/redis-operator/redis-operator/internal/status"
)

// healthChecks returns the data of argocd-cm after the documented patch.
func healthChecks(t *testing.T) map[string]string {
	const configMap = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}}`
	patched := run(t, configMap, "kubectl", "patch", "--local", "--filename=-", "--type=merge", "--patch-file=../../config/argocd/health.yaml", "--output=yaml")
	return ofKind[corev1.ConfigMap](t, patched, "ConfigMap")[0].Data
}

// toLua converts a node of an unstructured object.
func toLua(vm *lua.LState, node any) lua.LValue {
	table := vm.NewTable()
	switch node := node.(type) {
	case string:
		return lua.LString(node)
	case int64:
		return lua.LNumber(node)
	case bool:
		return lua.LBool(node)
	case []any:
		for _, item := range node {
			table.Append(toLua(vm, item))
		}
	case map[string]any:
		for key, item := range node {
			table.RawSetString(key, toLua(vm, item))
		}
	default:
		return lua.LNil
	}
	return table
}

// healthOf runs a check as Argo CD does: in the same interpreter, with the resource in obj and with no string library.
func healthOf(t *testing.T, script string, resource runtime.Object) string {
	t.Helper()
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(resource)
	check(t, err)
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase, lua.OpenTable} {
		check(t, vm.CallByParam(lua.P{Fn: vm.NewFunction(open), Protect: true}))
	}
	vm.SetGlobal("obj", toLua(vm, object))
	check(t, vm.DoString(script))
	result := vm.CheckTable(-1)
	return result.RawGetString("status").String() + " " + result.RawGetString("message").String()
}

func TestArgoCDHealthFollowsTheConditions(t *testing.T) {
	checks := healthChecks(t)
	script := checks["resource.customizations.health.redis.redis.opstreelabs.in_Redis"]
	definitions, err := crd.All()
	check(t, err)
	for _, definition := range definitions {
		if key := "resource.customizations.health." + definition.Spec.Group + "_" + definition.Spec.Names.Kind; checks[key] != script {
			t.Errorf("%s is missing or differs", key)
		}
	}

	resource := &v1beta2.Redis{}
	resource.Generation = 1
	expect := func(want string) {
		t.Helper()
		if got := healthOf(t, script, resource); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const unseen = "Progressing Waiting for the operator to see this spec"
	expect(unseen)
	resource.Status.ObservedGeneration = 1
	expect(unseen)
	conditions := status.ConditionsOf(resource)
	conditions.SetNotReady(status.Waiting(v1beta2.ReasonRollingOut, "Restarting"))
	expect("Progressing RollingOut: Restarting")
	conditions.SetReady(v1beta2.ReasonReady, "Serving")
	expect("Healthy Ready: Serving")
	conditions.SetNotReady(status.Stalled(v1beta2.ReasonDataDiverged, "Choose a pod"))
	expect("Degraded DataDiverged: Choose a pod (see docs/troubleshooting.md#datadiverged)")
	resource.Generation++
	expect(unseen)
	conditions.Apply([]status.ConditionChange{{Type: v1beta2.ConditionPaused, Reason: v1beta2.ReasonSkipReconcile, Message: "Left alone"}})
	expect("Suspended SkipReconcile: Left alone")
}
