package k8sutils

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// adoptionRecord is the value of v1beta2.AnnotationAdopted. It is a stored format.
type adoptionRecord struct {
	// Name keeps a copy of the manifest under another name from counting as adopted.
	Name     string            `json:"name"`
	Selector map[string]string `json:"selector,omitempty"`
}

// AdoptionRecord returns the value of v1beta2.AnnotationAdopted for an instance, or "" if it was not adopted.
func AdoptionRecord(instance v1beta2.Instance) string {
	adoption := instance.Common().Adoption
	if adoption == nil {
		return ""
	}
	return string(mustJSON(adoptionRecord{Name: instance.GetName(), Selector: adoption.Selector}))
}

// ReadAdoption returns the adoption that an object's annotation records for the named instance, or nil.
func ReadAdoption(object metav1.Object, instance string) *v1beta2.AdoptionStatus {
	var record adoptionRecord
	err := json.Unmarshal([]byte(object.GetAnnotations()[v1beta2.AnnotationAdopted]), &record)
	if err != nil || record.Name != instance {
		return nil
	}
	return &v1beta2.AdoptionStatus{Selector: record.Selector}
}
