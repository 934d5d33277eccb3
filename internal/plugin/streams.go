package plugin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// podStreams opens exec and port-forward streams to the pods of one namespace.
type podStreams struct {
	config    *rest.Config
	core      rest.Interface
	namespace string
}

func (p *plugin) streams() podStreams {
	return podStreams{config: p.config, core: p.core, namespace: p.namespace}
}

// forward returns a loopback port that leads to a pod's port until ctx ends.
func (s podStreams) forward(ctx context.Context, pod string, port int) (int, error) {
	dialer, err := s.forwardDialer(pod)
	if err != nil {
		return 0, err
	}
	ready, failed := make(chan struct{}), make(chan error, 1)
	quiet := logr.NewContext(ctx, logr.Discard()) // The caller reports a broken connection.
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(quiet, dialer, []string{loopback}, []string{fmt.Sprintf(":%d", port)}, ready, nil, nil)
	if err != nil {
		return 0, err
	}
	go func() { failed <- cmp.Or(forwarder.ForwardPorts(), ctx.Err()) }()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case err := <-failed:
		return 0, err
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return 0, err
	}
	return int(ports[0].Local), nil
}

func (s podStreams) forwardDialer(pod string) (httpstream.Dialer, error) {
	url := s.podRequest(pod, "portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreamingWithLogger(logr.Discard(), url, s.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(s.config)
	if err != nil {
		return nil, err
	}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialerForStreaming(websocket, direct, websocketRefused), nil
}

// exec runs a command in the server's container.
func (s podStreams) exec(ctx context.Context, target instancePod, command []string, streams remotecommand.StreamOptions) error {
	url := s.podRequest(target.name, "exec").VersionedParams(&corev1.PodExecOptions{
		Container: target.set.ContainerName(), Command: command,
		Stdin: streams.Stdin != nil, Stdout: true, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}, scheme.ParameterCodec).URL()
	websocket, err := remotecommand.NewWebSocketExecutor(s.config, http.MethodGet, url.String())
	if err != nil {
		return err
	}
	direct, err := remotecommand.NewSPDYExecutor(s.config, http.MethodPost, url)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, direct, websocketRefused)
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}

func (s podStreams) podRequest(pod, subresource string) *rest.Request {
	return s.core.Post().Namespace(s.namespace).Resource("pods").Name(pod).SubResource(subresource)
}

// websocketRefused reports whether to fall back to SPDY. It is kubectl's own rule, so that streams work through the
// same proxies and with the same RBAC permissions.
func websocketRefused(err error) bool {
	return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
}
