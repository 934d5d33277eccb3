package desired

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// ReadPassword returns the password in a Secret, or nil if ref names none.
func ReadPassword(ctx context.Context, reader inventory.Reader, ref *v1beta2.SecretKey) ([]byte, error) {
	if !ref.IsSet() {
		return nil, nil
	}
	content, err := reader.SecretFile(ctx, corev1.SecretVolumeSource{SecretName: ref.Name}, ref.Key)
	if err != nil {
		return nil, err
	}
	// "echo password | base64" adds a newline that is not meant to be part of the password.
	password := bytes.Trim(bytes.TrimPrefix(content, []byte("\ufeff")), " \t\r\n")
	if len(password) == 0 {
		return nil, status.Stalled(v1beta2.ReasonInvalidConfig, "Key %q of Secret %q is empty; name no Secret to do without a password", ref.Key, ref.Name)
	}
	return password, nil
}

// checkPasswordVariable refuses an empty REDIS_PASSWORD in spec.env. Other sources than a value or a Secret are left to
// the agent, which does not start a server with an empty one.
func checkPasswordVariable(ctx context.Context, reader inventory.Reader, w *inventory.Workload) error {
	variable := w.PasswordVariable()
	if variable == nil {
		return nil
	}
	value := variable.Value
	if from := variable.ValueFrom; from != nil {
		if from.SecretKeyRef == nil {
			return nil
		}
		content, err := reader.SecretFile(ctx, corev1.SecretVolumeSource{SecretName: from.SecretKeyRef.Name}, from.SecretKeyRef.Key)
		if err != nil {
			return err
		}
		value = string(content)
	}
	if strings.TrimSpace(value) == "" {
		return status.Stalled(v1beta2.ReasonInvalidConfig, "spec.env: REDIS_PASSWORD is empty; remove the variable to do without it")
	}
	return nil
}

// retiringPasswords returns the replaced passwords that stay valid beside the wanted one. An entry with no password
// means that some server may still be open, which holds back the instance's exposure. The workload must have Current
// settings.
func retiringPasswords(w *inventory.Workload, wanted agentapi.Settings, progress Progress, now time.Time) []agentapi.RetiredPassword {
	if !w.RequiresAuth(wanted) {
		return nil
	}
	if !currentlyRequiresLogin(w) || exposesUncheckedACLFile(w, wanted) {
		return []agentapi.RetiredPassword{{Until: now.UTC()}}
	}

	deadline := now.Add(w.KubernetesConfig.RedisSecret.Overlap()).UTC()
	var retiring []agentapi.RetiredPassword
	for _, old := range w.Current.Retiring {
		if old.Until.After(deadline) { // The overlap has been shortened.
			old.Until = deadline
		}
		isOver := progress.allHaveCurrent(w) && !now.Before(old.Until)
		stays := !isOver && !bytes.Equal(old.Password, wanted.Password)
		if len(old.Password) == 0 {
			// A server that refuses the ACL with the password in it is still open.
			stays = !isOver || progress.Refused || awaitsPasswordVariable(w, wanted)
		}
		if stays {
			retiring = append(retiring, old)
		}
	}
	if replaced := w.Current.Password; len(replaced) > 0 && !bytes.Equal(replaced, wanted.Password) {
		retiring = append(retiring, agentapi.RetiredPassword{Password: replaced, Until: deadline})
	}
	return k8sutils.NewestRetired(retiring)
}

// awaitsPasswordVariable reports whether some pod is open until it is replaced by one with the password in spec.env.
func awaitsPasswordVariable(w *inventory.Workload, wanted agentapi.Settings) bool {
	lacksIt := func(spec corev1.PodSpec) bool { return !k8sutils.HasPasswordVariable(spec) }
	return !wanted.RequiresLogin(false) && slices.ContainsFunc(agentPodSpecs(w), lacksIt)
}

// exposesUncheckedACLFile reports whether the spec newly exposes servers whose agents have yet to say that the file on
// the ACL volume does not open them. Settings from 0.1.0 do not show whether the exposure is new.
func exposesUncheckedACLFile(w *inventory.Workload, wanted agentapi.Settings) bool {
	newlyExposed := wanted.Exposed && !w.Current.Exposed
	return newlyExposed && w.ACL.FromPVC() && w.Current.Credentials.LegacyExporter == ""
}
