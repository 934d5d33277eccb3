package agentapi

// The further ports of a pod. They follow from the server's, so that servers which share a host's network do not collide.

// PlaintextPort and TLSPort return where the server itself listens while the agent has serverPort and takes both kinds of
// client there. In a Cluster with no TLS for clients, the nodes send keys to each other's TLSPort.
func PlaintextPort(serverPort int) int { return serverPort + 1000 }

// TLSPort is described with PlaintextPort.
func TLSPort(serverPort int) int { return serverPort + 2000 }

// Port returns the agent's port.
func Port(serverPort int) int { return serverPort + 3000 }

// ImportPort returns the loopback port that leads a server to the outside server that it imports from.
func ImportPort(serverPort int) int { return Port(serverPort) + 1 }

// ExternalPort returns where a Sentinel's agent takes the clients from outside Kubernetes.
func ExternalPort(serverPort int) int { return Port(serverPort) + 2 }

// GatePort returns where the agent takes the clients of a primary with synchronous durability.
func GatePort(serverPort int) int { return Port(serverPort) + 3 }

// DirectPort returns the port of the primary's Service that leads past the gate, to the server itself.
func DirectPort(serverPort int) int { return Port(serverPort) + 4 }

// BusPort returns the port of a Cluster's bus.
func BusPort(serverPort int) int { return serverPort + 10000 }
