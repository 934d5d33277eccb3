package v1beta2

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// defaulter only ever adds fields. controller-runtime's own would also rewrite
// whatever Go spells differently, such as 1000m as 1, and GitOps tools report that as drift.
type defaulter struct{ empty Instance }

// Handle implements admission.Handler.
func (d defaulter) Handle(_ context.Context, req admission.Request) admission.Response {
	// Defaults added to a mere change of metadata would count as a new generation.
	if req.Operation == admissionv1.Update {
		if same, err := sameSpec(req.OldObject.Raw, req.Object.Raw); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		} else if same {
			return admission.Allowed("")
		}
	}
	defaulted, err := addDefaults(req.Object.Raw, copyOf(d.empty))
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, defaulted)
}

// sameSpec can compare bytes because the API server encodes both objects alike.
func sameSpec(oldObject, newObject []byte) (bool, error) {
	var before, after struct {
		Spec json.RawMessage `json:"spec"`
	}
	err := errors.Join(json.Unmarshal(oldObject, &before), json.Unmarshal(newObject, &after))
	return bytes.Equal(before.Spec, after.Spec), err
}

// addDefaults lays what the user sent over what Default changes.
func addDefaults(sent []byte, instance Instance) ([]byte, error) {
	if err := json.Unmarshal(sent, instance); err != nil {
		return nil, err
	}
	before, err := json.Marshal(instance)
	if err != nil {
		return nil, err
	}
	instance.Default()
	after, err := json.Marshal(instance)
	if err != nil {
		return nil, err
	}
	defaults, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergeMergePatches(defaults, sent)
}

func copyOf(instance Instance) Instance {
	return instance.DeepCopyObject().(Instance)
}
