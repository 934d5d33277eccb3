package webhookcert

import (
	"bytes"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

func TestBundleKeepsOnlyTheLatestAuthorities(t *testing.T) {
	bundle := []byte("not PEM")
	for count := 1; count <= maxAuthorities+1; count++ {
		authority := must(parse(must(generate("a.b.svc", 2*time.Hour)))).authority()
		bundle = must(extendBundle(bundle, authority))
		got := must(certutil.ParseCertsPEM(bundle))
		if len(got) != min(count, maxAuthorities) || !got[len(got)-1].Equal(authority) {
			t.Fatalf("after %d authorities the bundle holds %d, or lacks the latest", count, len(got))
		}
		if !bytes.Equal(must(extendBundle(bundle, authority)), bundle) {
			t.Fatal("adding an authority twice changed the bundle")
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
