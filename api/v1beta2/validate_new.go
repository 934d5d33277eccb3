package v1beta2

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateNew finds storage and ACL settings that would have no effect, such as a volumeClaimTemplate that creates no
// volume. A new instance is refused for them. One that already runs with them keeps running.
// Call Default first.
func ValidateNew(instance Instance) field.ErrorList {
	var p problems
	switch r := instance.(type) {
	case *Redis:
		p.newStorage(r.Spec.Storage)
		p.newACL(r.Spec.ACL)
	case *RedisReplication:
		p.newStorage(r.Spec.Storage)
		p.newACL(r.Spec.ACL)
	case *RedisCluster:
		p.newClusterStorage(&r.Spec)
		p.newACL(r.Spec.ACL)
	}
	return p.sorted()
}

func (p *problems) newStorage(storage *Storage) {
	if storage != nil {
		p.newPVCTemplate(storagePath.Child("volumeClaimTemplate"), &storage.VolumeClaimTemplate, storage.Persistent(),
			"its spec sets resources.requests, accessModes, storageClassName or volumeName")
	}
}

func (p *problems) newClusterStorage(spec *RedisClusterSpec) {
	storage := spec.Storage
	if storage == nil {
		if spec.PersistenceEnabled {
			p.add(field.Required(storagePath, "persistenceEnabled creates no volume without it; set storage.volumeClaimTemplate, or remove persistenceEnabled"))
		}
		return
	}
	p.newPVCTemplate(storagePath.Child("volumeClaimTemplate"), &storage.VolumeClaimTemplate, spec.PersistenceEnabled,
		"spec.persistenceEnabled is true")
	p.newPVCTemplate(storagePath.Child("nodeConfVolumeClaimTemplate"), &storage.NodeConfVolumeClaimTemplate, storage.NodeConfVolume,
		"spec.storage.nodeConfVolume is true")
}

// newPVCTemplate checks a claim template, which is used only if the stated condition holds.
func (p *problems) newPVCTemplate(path *field.Path, claim *corev1.PersistentVolumeClaim, used bool, condition string) {
	if !used && !isEmptyPVCTemplate(claim) {
		p.add(field.Forbidden(path, "creates no volume unless "+condition+"; set that, or remove the template"))
	}
	if size := claim.Spec.Resources.Requests.Storage(); size.Sign() > 0 && size.Cmp(minPVCSize) < 0 {
		p.invalid(path.Child("spec", "resources", "requests", "storage"), size.String(), "must be at least 1Mi; %s", unitHint)
	}
}

func isEmptyPVCTemplate(claim *corev1.PersistentVolumeClaim) bool {
	spec := claim.Spec
	if len(spec.Resources.Requests)+len(spec.Resources.Limits)+len(spec.AccessModes) > 0 {
		return false
	}
	spec.Resources, spec.AccessModes = corev1.VolumeResourceRequirements{}, nil // An empty map or list is not zero.
	hasMetadata := claim.Name != "" || len(claim.Labels)+len(claim.Annotations) > 0
	return !hasMetadata && reflect.ValueOf(spec).IsZero()
}

func (p *problems) newACL(acl *ACLConfig) {
	if acl == nil || acl.Secret == nil {
		return
	}
	if !acl.FromSecret() && !acl.FromPVC() {
		p.add(field.Required(specPath.Child("acl", "secret", "secretName"), "the servers get no ACL without it; name the Secret, or remove acl.secret"))
	}
}
