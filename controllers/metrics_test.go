package controllers_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

// awaitSeries waits until the namespace's series, one to a line, match the pattern.
func (s *space) awaitSeries(pattern string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		response := httptest.NewRecorder()
		promhttp.HandlerFor(ctrlmetrics.Registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		var own strings.Builder
		for line := range strings.Lines(response.Body.String()) {
			if strings.Contains(line, fmt.Sprintf("namespace=%q", s.name)) {
				own.WriteString(line)
			}
		}
		if response.Code != http.StatusOK || !regexp.MustCompile(pattern).MatchString(own.String()) {
			return fmt.Errorf("status %d, and no %s in:\n%s", response.Code, pattern, &own)
		}
		return nil
	})
}

func TestAnExpiredCertificateIsStillReported(t *testing.T) {
	s := newSpace(t)
	public, private, err := ed25519.GenerateKey(nil)
	s.must(err)
	template := &x509.Certificate{NotAfter: time.Unix(1e9, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	s.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	s.must(err)
	s.putSecret("tls", map[string]string{
		"tls.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		"tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	s.create(v1beta2.KindRedis, `spec: {TLS: {secret: {secretName: tls}}}`)
	s.awaitSeries(`redis_operator_certificate_expiration_timestamp_seconds.* 1e\+09\n`)
}

func TestSeriesComeAndGoWithTheInstance(t *testing.T) {
	s := newSpace(t)
	for _, c := range []struct {
		kind, pause string
		pods        int
	}{
		{v1beta2.KindRedis, v1beta2.AnnotationSkipReconcileRedis, 1},
		{v1beta2.KindRedisReplication, v1beta2.AnnotationSkipReconcileReplication, 3},
		{v1beta2.KindRedisSentinel, v1beta2.AnnotationSkipReconcileSentinel, 3},
		{v1beta2.KindRedisCluster, v1beta2.AnnotationSkipReconcileCluster, 6},
	} {
		resource := s.create(c.kind, fmt.Sprintf(`metadata: {name: %s}`, strings.ToLower(c.kind)))
		s.awaitSeries(fmt.Sprintf(`redis_operator_instance_ready\{kind=%q.* 0\n`, c.kind))
		s.awaitSeries(fmt.Sprintf(`redis_operator_pods_desired.* %d\n`, c.pods))
		s.change(resource, fmt.Sprintf(`metadata: {annotations: {%s: "true"}}`, c.pause))
		s.awaitSeries(`redis_operator_instance_paused.* 1\n`)
		s.must(s.Delete(t.Context(), resource))
		s.awaitSeries(`^$`)
	}
}
