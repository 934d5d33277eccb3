# Teaches Argo CD the health of the operator's resources. It is a patch for Argo CD's own ConfigMap, so do not apply it:
#   kubectl --namespace argocd patch configmap argocd-cm --type merge --patch-file health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.redis.redis.opstreelabs.in_Redis: &check |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    local function isTrue(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    local function health(code, name)
      return {status = code, message = conditions[name].reason .. ": " .. conditions[name].message}
    end

    if isTrue("Paused") then
      return health("Suspended", "Paused")
    end
    if status.observedGeneration ~= obj.metadata.generation or conditions.Ready == nil then
      return {status = "Progressing", message = "Waiting for the operator to see this spec"}
    end
    if isTrue("Stalled") then
      return health("Degraded", "Stalled")
    end
    if isTrue("Ready") then
      return health("Healthy", "Ready")
    end
    if conditions.Ready.reason == "Hibernated" then
      return health("Suspended", "Ready")
    end
    return health("Progressing", "Ready")
  resource.customizations.health.redis.redis.opstreelabs.in_RedisReplication: *check
  resource.customizations.health.redis.redis.opstreelabs.in_RedisSentinel: *check
  resource.customizations.health.redis.redis.opstreelabs.in_RedisCluster: *check
  resource.customizations.health.redis.redis.opstreelabs.in_RedisUser: *check
  resource.customizations.health.redis.redis.opstreelabs.in_RedisBackup: *check
  resource.customizations.health.redis.redis.opstreelabs.in_RedisBackupSchedule: *check
  resource.customizations.health.redis.redis.opstreelabs.in_RedisRestore: *check
