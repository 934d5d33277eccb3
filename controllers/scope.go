package controllers

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/adoption"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/health"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/lostnode"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/provision"
	"github.com/redis-operator/redis-operator/internal/status"
)

// instanceKey names a resource of any kind.
type instanceKey struct {
	kind string
	client.ObjectKey
}

// scope holds the means by which one reconcile reads and writes. It holds no findings: the steps return those.
type scope struct {
	key         instanceKey
	resource    *status.Resource
	reader      inventory.Reader
	provisioner provision.Provisioner
	adopter     adoption.Adopter
	agents      *agentWatcher
	users       *appusers.Registry
	cache       *instanceCache
}

func (o *operator) newScope(key instanceKey, cached v1beta2.Instance, cache *instanceCache) scope {
	stored := cached
	if cache.written != nil && !inventory.AtLeastAsNew(cached, cache.written) {
		stored = cache.written
	} else {
		cache.written = nil
	}
	reader := inventory.Reader{
		Cached: o.client, Uncached: o.uncached, Platform: o.platform, Namespace: key.Namespace, Cache: cache.inventory,
		MayReadNodes: o.mayReadNodes,
	}
	provisioner := provision.Provisioner{Client: o.client, Discovery: o.discovery, Reader: reader, Cache: cache.provision}
	return scope{
		key:         key,
		resource:    status.NewResource(o.client, stored, func(written v1beta2.Instance) { cache.written = written }),
		reader:      reader,
		provisioner: provisioner,
		adopter:     adoption.Adopter{Client: o.client, Reader: reader, Provisioner: provisioner, Cache: cache.adoption},
		agents:      o.agents,
		users:       o.users,
		cache:       cache,
	}
}

// instanceCache is what one reconcile of an instance leaves for the next. It only saves time and requests: an operator that
// has just started, and has none, decides the same.
type instanceCache struct {
	uid types.UID
	// written is the resource as it was last written, until the manager's cache has caught up.
	written v1beta2.Instance

	inventory *inventory.Cache
	provision *provision.Cache
	adoption  *adoption.Cache
	lostNodes *lostnode.Cache
	observer  *observe.Observer

	shardChanges heal.ShardChanges
	// podCreation is by the name of the StatefulSet.
	podCreation map[string]health.PodCreation
	route       health.RouteCheck
	failures    status.FailureStreak
	users       userBatch
	// lastLoggedFailure keeps an action that fails again and again out of the log.
	lastLoggedFailure string
	// lagReported is when an import's lag was last written to the status.
	lagReported time.Time
}

func newInstanceCache(uid types.UID) *instanceCache {
	return &instanceCache{
		uid:          uid,
		inventory:    inventory.NewCache(),
		provision:    provision.NewCache(),
		adoption:     adoption.NewCache(),
		lostNodes:    lostnode.NewCache(),
		observer:     observe.NewObserver(time.Now),
		shardChanges: heal.ShardChanges{},
		podCreation:  map[string]health.PodCreation{},
	}
}

// instanceCaches holds the caches of one kind's instances. The zero value is ready to use.
type instanceCaches struct {
	mutex sync.Mutex
	byKey map[client.ObjectKey]*instanceCache
}

// of returns an instance's cache. A resource that was deleted and made again gets a new one.
func (c *instanceCaches) of(instance v1beta2.Instance) *instanceCache {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := client.ObjectKeyFromObject(instance)
	if c.byKey == nil {
		c.byKey = map[client.ObjectKey]*instanceCache{}
	}
	if known := c.byKey[key]; known == nil || known.uid != instance.GetUID() {
		c.byKey[key] = newInstanceCache(instance.GetUID())
	}
	return c.byKey[key]
}

func (c *instanceCaches) forget(key client.ObjectKey) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.byKey, key)
}
