package redact

import "regexp"

// This file has the allow-lists for objects. A string in any other field is hidden.

// nameFields hold a name, an address or a value from a fixed set.
var nameFields = wordSet(`
	accessModes acking add additionalRedisConfig additionalSentinelConfig address addressType addresses addressingStyle
	announceHostnames apiGroup apiVersion appProtocol archiveFolder backupName behind bound bucket ca cert cidr claimName
	clusterIP clusterIPs clusterVersion committed completionMode containerName credentialsSecret current currentRevision
	dataset divisor dnsPolicy domain downAfterMilliseconds drop durability duration effect except externalTrafficPolicy
	failoverTimeout fieldPath finalizers flavor folder fsGroupChangePolicy fsType generateName host hostIP hostname id
	ignoreAnnotations image imagePullPolicy internalTrafficPolicy interval ip ipFamilies ipFamilyPolicy key kind
	lastSuccessfulBackup leaseDuration busyTimeout lostNodeTimeout loadBalancerSourceRanges masterGroupName masterName
	masterNode matchLabelKeys maxSurge maxUnavailable medium minAvailable mountPath name namespace next nextQuorum nodeID
	nodeName nominatedNodeName operator origin parallelSyncs path persistentVolumeClaim phase pod podIP podManagementPolicy
	podReplacementPolicy policyTypes port preemptionPolicy prefix previous primary primaryID priorityClassName process
	protocol qosClass quorum recursiveReadOnly redisPort redisReplicationName region replID resolveHostnames resource
	resourceVersion restartFor restartPolicy retired rotationOverlap runID runtimeClassName scheduleName schedulerName scheme
	secretName selector serverName serverSideEncryption serviceAccount serviceAccountName serviceName serviceType
	sessionAffinity setAside settings silent sizeLimit skipped sourceRefusal sourceReplID stage state status step
	storageClassName subPath subdomain targetPort term terminationMessagePath terminationMessagePolicy timeZone topologyKey
	type uid unhealthyPodEvictionPolicy updateRevision username values viewDigest volumeMode volumeName whenDeleted whenScaled
	whenUnsatisfiable writer zone action handoverTarget certificate
`)

// phraseFields may also hold spaces and signs, and nothing that a user could mistake for a place for a password.
var phraseFields = wordSet(`engine imageID schedule size slots`)

// messageFields hold the messages of the operator, the agent and Kubernetes.
var messageFields = wordSet(`cause detail diskProblem failure handoverError message problem reason restoredFrom settingsError source sourceError`)

// nameMaps have keys of the user's choice, and values that are names or quantities.
var nameMaps = wordSet(`
	allocatedResources capacity externalAddresses importing labels limits matchLabels migrating nodeSelector requests selector successors
`)

// secretMaps have keys of the user's choice, which must not be taken for the fields above.
var secretMaps = wordSet(`options parameters volumeAttributes`)

// annotationPattern matches the keys of the annotations whose values are kept.
var annotationPattern = regexp.MustCompile(`^(` +
	`redis(replication|sentinel|cluster)?\.opstreelabs\.(in|instance)(/.*)?|redisclusters\.redis\.redis\.opstreelabs\.in/.*|` +
	`(pv|volume|volume\.beta|deployment|endpoints)\.kubernetes\.io/.*|cluster-autoscaler\.kubernetes\.io/.*|` +
	`kubectl\.kubernetes\.io/(restartedAt|default-container)|meta\.helm\.sh/release-name(space)?|prometheus\.io/(scrape|port)|` +
	`argocd\.argoproj\.io/(sync|compare)-options|sidecar\.istio\.io/(inject|nativeSidecar)|linkerd\.io/inject)$`)

// envNames are the variables whose values are kept.
var envNames = wordSet(`
	REDIS_AGENT_POD SERVER_MODE SETUP_MODE REDIS_PORT SENTINEL_PORT PERSISTENCE_ENABLED TLS_MODE REDIS_TLS_CERT
	REDIS_TLS_CERT_KEY REDIS_TLS_CA_CERT WATCH_NAMESPACE SERVICE_DNS_DOMAIN FEATURE_GATES INIT_CONTAINER_IMAGE
	MAX_CONCURRENT_RECONCILES ENABLE_WEBHOOKS GOMEMLIMIT
`)

// argumentPattern matches the words of the operator's own command lines.
var argumentPattern = regexp.MustCompile(`^(` +
	`/operator|/agent|/backup|/opt/redis-agent/(agent|backup)|/dev/termination-log|` +
	`run|install|check-image|save|restore|delete|find|list|send|verify|archive|` +
	`--(leader-elect|enable-webhooks|webhook-(port|cert-secret|configuration)|metrics-(bind-address|secure)|pprof-bind-address|` +
	`max-concurrent-reconciles|kube-client-(timeout|qps)|zap-[a-z-]+)(=[\w.:-]*)?)$`)

// probePaths are the paths of HTTP probes and hooks that are kept.
var probePaths = wordSet(`/livez /readyz /healthz /metrics`)

// commandRulePattern matches the ACL rules that name neither a key, a channel nor a password.
var commandRulePattern = regexp.MustCompile(`^([+-]@?[a-zA-Z.|_-]+|[~&]\*|all(keys|channels|commands)|nocommands|reset(keys|channels))$`)

// eventReasons are those of Kubernetes' own events whose messages hold no output of a container, probe or hook.
var eventReasons = wordSet(`
	BackOff BackoffLimitExceeded ClaimLost Completed Created DeadlineExceeded Evicted ExternalExpanding ExternalProvisioning
	Failed FailedAttachVolume FailedBinding FailedCreate FailedCreatePodSandBox FailedDelete FailedKillPod FailedMount
	FailedScheduling FailedToUpdateEndpoint FileSystemResizeRequired FileSystemResizeSuccessful InspectFailed Killing NoPods
	NodeNotReady NotTriggerScaleUp PodFailurePolicy Preempted Provisioning ProvisioningFailed ProvisioningSucceeded Pulled
	Pulling RecreatingFailedPod Resizing SandboxChanged ScalingReplicaSet Scheduled Started SuccessfulAttachVolume
	SuccessfulCreate SuccessfulDelete SyncLoadBalancerFailed TaintManagerEviction TriggeredScaleUp VolumeResizeFailed
	WaitForFirstConsumer WaitForPodScheduled EnsuringLoadBalancer EnsuredLoadBalancer
`)

// probeFailurePattern matches the part of a kubelet's message that comes before a probe's output.
var probeFailurePattern = regexp.MustCompile(`^\w+ probe (failed|errored):( HTTP probe failed with statuscode: \d+)?`)
