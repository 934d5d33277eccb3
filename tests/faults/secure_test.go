//go:build faults

package faults

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// accessSecret holds the password and the certificate of all instances when FAULT_TLS is set.
const accessSecret = "access"

func createAccessSecret() error {
	if !settings.tls {
		return nil
	}
	certificate, key, err := selfSigned()
	return errors.Join(err, kube.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: accessSecret},
		Data:       map[string][]byte{"password": []byte(rand.Text()), "tls.crt": certificate, "tls.key": key, "ca.crt": certificate},
	}))
}

func secure(config *v1beta2.KubernetesConfig) *v1beta2.TLSConfig {
	if !settings.tls {
		return nil
	}
	config.RedisSecret = &v1beta2.SecretKey{Name: accessSecret}
	return &v1beta2.TLSConfig{Secret: corev1.SecretVolumeSource{SecretName: accessSecret}}
}

func clientEnv() (env []corev1.EnvVar) {
	for name, key := range map[string]string{load.EnvPassword: "password", load.EnvCA: "ca.crt"} {
		env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: accessSecret}, Key: key, Optional: new(true),
		}}})
	}
	return env
}

// selfSigned returns a certificate that is its own CA, for servers and clients alike.
func selfSigned() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	signed, err := cert.NewSelfSignedCACert(cert.Config{CommonName: load.CertificateName}, private)
	if err != nil {
		return nil, nil, err
	}
	certificate, certErr := cert.EncodeCertificates(signed)
	key, keyErr := keyutil.MarshalPrivateKeyToPEM(private)
	return certificate, key, errors.Join(certErr, keyErr)
}
