package webhookcert

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var (
	apiConfig *rest.Config
	api       client.Client
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	environment := &envtest.Environment{}
	apiConfig = must(environment.Start())
	defer func() { _ = environment.Stop() }()
	api = must(client.New(apiConfig, client.Options{}))
	m.Run()
}

// release is one test's installation. Its Secret, Service and configurations all have its name.
type release struct {
	*testing.T
	name  string
	clock *clocktesting.FakeClock
	// requests counts what the replicas ask of the API server, apart from watches.
	requests atomic.Int64
}

func newRelease(t *testing.T) *release {
	return &release{T: t, name: strings.ToLower(t.Name()), clock: clocktesting.NewFakeClock(time.Now())}
}

func (r *release) host() string { return r.name + ".default.svc" }

func (r *release) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// configurations returns the two as an installer writes them, with no caBundle.
// They apply to ConfigMaps labelled with the release's name.
func (r *release) configurations(port int) []client.Object {
	meta := metav1.ObjectMeta{Name: r.name}
	config := admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{
		Namespace: "default", Name: r.name, Path: new("/deny"), Port: new(int32(port)),
	}}
	rules := []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
	}}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"release": r.name}}
	mutating := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: meta}
	validating := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: meta}
	for _, name := range []string{"one.example.com", "two.example.com"} {
		mutating.Webhooks = append(mutating.Webhooks, admissionv1.MutatingWebhook{
			Name: name, ClientConfig: config, SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		})
		validating.Webhooks = append(validating.Webhooks, admissionv1.ValidatingWebhook{
			Name: name, ClientConfig: config, SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			Rules: rules, ObjectSelector: selector,
		})
	}
	return []client.Object{mutating, validating}
}

func (r *release) install(port int) {
	for _, configuration := range r.configurations(port) {
		r.check(api.Create(r.Context(), configuration))
	}
}

func (r *release) secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: r.name}}
}

func (r *release) storeSecret(data map[string][]byte) {
	secret := r.secret()
	secret.Data = data
	r.check(api.Create(r.Context(), secret))
}

func (r *release) stored() (*certificate, error) {
	secret := r.secret()
	if err := api.Get(r.Context(), client.ObjectKeyFromObject(secret), secret); err != nil {
		return nil, err
	}
	return parse(secret.Data)
}

// advance moves the replicas' clock and starts a pass, as their timer would.
func (r *release) advance(by time.Duration) {
	r.clock.Step(by)
	secret := r.secret()
	secret.Annotations = map[string]string{"now": r.clock.Now().String()}
	r.check(api.Patch(r.Context(), secret, client.MergeFrom(r.secret())))
}

type replica struct {
	keeper *Keeper
	port   int
	ready  healthz.Checker
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// start runs a replica that never becomes the leader.
func (r *release) start() replica {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	port := listener.Addr().(*net.TCPAddr).Port
	r.check(listener.Close())

	keeper := NewKeeper("default", r.name, r.name)
	keeper.clock = r.clock
	counted := rest.CopyConfig(apiConfig)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			r.requests.Add(1)
			return next.RoundTrip(request)
		})
	})
	mgr := must(ctrl.NewManager(counted, ctrl.Options{
		WebhookServer: keeper.Server(webhook.Options{Host: "127.0.0.1", Port: port}),
		Metrics:       metricsserver.Options{BindAddress: "0"},
		Controller:    ctrlconfig.Controller{SkipNameValidation: new(true)},
		// The namespace does not exist, so the Lease cannot be taken.
		LeaderElection: true, LeaderElectionID: "lease", LeaderElectionNamespace: "absent", LeaderElectionConfig: apiConfig,
	}))
	mgr.GetWebhookServer().Register("/deny", &admission.Webhook{Handler: admission.HandlerFunc(
		func(context.Context, admission.Request) admission.Response {
			return admission.Denied("reached the webhook")
		})})
	r.check(keeper.Setup(mgr, must(rest.HTTPClientFor(apiConfig))))

	stopped := make(chan error)
	go func() { stopped <- mgr.Start(r.Context()) }()
	r.Cleanup(func() { r.check(<-stopped) })
	return replica{keeper: keeper, port: port, ready: keeper.Ready(mgr.GetWebhookServer().StartedChecker())}
}

// presented connects to the replica as the API server would for each webhook, and returns its certificate.
func (r *release) presented(by replica) (*x509.Certificate, error) {
	var leaf *x509.Certificate
	for _, configuration := range r.configurations(0) {
		if err := api.Get(r.Context(), client.ObjectKey{Name: r.name}, configuration); err != nil {
			return nil, err
		}
		for _, config := range clientConfigs(configuration) {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(config.CABundle)
			connection, err := tls.Dial("tcp", "127.0.0.1:"+strconv.Itoa(by.port), &tls.Config{RootCAs: roots, ServerName: r.host()})
			if err != nil {
				return nil, fmt.Errorf("%T: %w", configuration, err)
			}
			leaf = connection.ConnectionState().PeerCertificates[0]
			_ = connection.Close()
		}
	}
	return leaf, nil
}

// servesStored is nil when the replica presents the Secret's certificate and every webhook trusts it.
func (r *release) servesStored(by replica) error {
	leaf, err := r.presented(by)
	if err != nil {
		return err
	}
	stored, err := r.stored()
	if err == nil && !stored.leaf().Equal(leaf) {
		return errors.New("the replica presents another certificate than the Secret's")
	}
	return err
}

func (r *release) eventually(condition func() error) {
	r.Helper()
	var last error
	err := wait.PollUntilContextTimeout(r.Context(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = condition()
		return last == nil, nil
	})
	if err != nil {
		r.Fatal(last)
	}
}
