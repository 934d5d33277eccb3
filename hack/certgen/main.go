// Command certgen writes a certificate and its key for the end-to-end suites. The openssl of macOS lacks the options
// for that.
//
// Usage: certgen PATH [HOST CA_PATH]
//
// The files are PATH.crt and PATH.key. They hold a new CA, or else a certificate for HOST that the CA at CA_PATH signs.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/redis-operator/redis-operator/internal/certs"
)

func main() {
	var err error
	switch args := os.Args[1:]; len(args) {
	case 1:
		err = write(args[0], certs.NewAuthority(filepath.Base(args[0]), time.Now()))
	case 3:
		err = issue(args[0], args[1], args[2])
	default:
		err = errors.New("usage: certgen PATH [HOST CA_PATH]")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func issue(path, host, caPath string) error {
	certPEM, certErr := os.ReadFile(caPath + ".crt")
	keyPEM, keyErr := os.ReadFile(caPath + ".key")
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	authority, err := certs.Parse(certPEM, keyPEM)
	if err != nil {
		return err
	}
	return write(path, authority.Issue([]string{host}, time.Now()))
}

func write(path string, pair certs.Pair) error {
	return errors.Join(os.WriteFile(path+".crt", pair.CertPEM(), 0o600), os.WriteFile(path+".key", pair.KeyPEM(), 0o600))
}
