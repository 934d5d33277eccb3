package v1beta2

// The largest sizes that are accepted. The CRDs repeat them in their markers.
const (
	MaxReplicationSize  = 32
	MaxSentinels        = 15
	MaxClusterShards    = 100
	MaxClusterFollowers = 500
)

const (
	// A pod's controller-revision-hash label is the name of its StatefulSet, a
	// hyphen and up to 10 characters, and a label holds 63.
	maxStatefulSetName = 52

	maxSentinelNumber      = 999_999_999
	maxGroupName           = 256
	maxDynamicConfigItems  = 256
	maxDynamicConfigLength = 4096
	maxPort                = 65535
)
