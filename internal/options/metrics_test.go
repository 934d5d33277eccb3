package options

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

func TestSecureMetricsNeedATokenAndARole(t *testing.T) {
	ctx, env := t.Context(), testenv.Start(t)
	namespace, name := env.Namespace(t), metav1.ObjectMeta{Name: "metrics"}
	bearer := func(name string) string {
		account, request := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, &authenticationv1.TokenRequest{}
		redistest.Must(t, errors.Join(env.Client.Create(ctx, account), env.Client.SubResource("token").Create(ctx, account, request)))
		return "Bearer " + request.Status.Token
	}
	redistest.Must(t, errors.Join(
		env.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: []string{"/metrics"}}}}),
		env.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: "scraper"}},
		})))
	filter, err := authorizeMetrics(env.Config, nil)
	redistest.Must(t, err)
	handler, err := filter(logr.Discard(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	redistest.Must(t, err)

	for header, want := range map[string]int{
		"": http.StatusUnauthorized, "Bearer wrong": http.StatusUnauthorized,
		bearer("other"): http.StatusForbidden, bearer("scraper"): http.StatusNoContent,
	} {
		redistest.Eventually(t, "the answer is "+http.StatusText(want), func() error { // RBAC learns of the binding by a watch.
			request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, "/metrics", nil), httptest.NewRecorder()
			request.Header.Set("Authorization", header)
			handler.ServeHTTP(response, request)
			return redistest.Expect(response.Code == want, response.Code, nil)
		})
	}
}
