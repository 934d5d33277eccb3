package agentapi

// Bus keeps all but a Cluster's own nodes off its bus, which has no login other than TLS with client certificates.
type Bus struct {
	// Identity is the certificate and the key that all nodes share, as PEM blocks. The certificate is its own CA.
	Identity []byte `json:"identity"`
	// RequiresTLS is set once every node can use that.
	RequiresTLS bool `json:"requiresTLS,omitempty"`

	// While some nodes present the certificate of spec.TLS, AlsoTrust is its CA, or else TrustsSystem is set.
	AlsoTrust    []byte `json:"alsoTrust,omitempty"`
	TrustsSystem bool   `json:"trustsSystem,omitempty"`
}

// BusStatus is what a Cluster node reports of TLS between the nodes.
type BusStatus struct {
	// UsesTLS means that the bus does, and that the node migrates keys with TLS.
	UsesTLS bool `json:"usesTLS,omitempty"`
	// TLSPort is where the server takes TLS connections, or 0 if it takes none.
	TLSPort int `json:"tlsPort,omitempty"`
	// Unsupported means that the server was built without TLS.
	Unsupported bool `json:"unsupported,omitempty"`
}
