# A backup reads all of an instance's data, a restore replaces it, and both use credentials, on the operator's authority.
# This policy admits one only from somebody who could do that alone. The API server enforces it, even while the operator is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: redis-operator.redis-operator.backups
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [redis.redis.opstreelabs.in]
        apiVersions: ["*"]
        resources: [redisbackups, redisbackupschedules, redisrestores]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: changes-more-than-finalizers
      expression: >-
        oldObject == null || object.spec != oldObject.spec
        || object.metadata.?labels != oldObject.metadata.?labels
        || object.metadata.?annotations != oldObject.metadata.?annotations
  variables:
    # A Job can mount any Secret of its namespace, and run as any service account there.
    - name: mayCreateJobs
      expression: authorizer.group('batch').resource('jobs').namespace(request.namespace).check('create').allowed()
    - name: isRestore
      expression: request.resource.resource == 'redisrestores'
    # dyn lets one expression serve kinds that have different fields.
    - name: spec
      expression: dyn(object.spec)
    - name: instance
      expression: "variables.isRestore ? variables.spec.target : variables.spec.source"
    - name: agentSecret
      expression: >-
        variables.instance.name + (variables.instance.kind == 'RedisCluster' ? '-leader-agent' : '-agent')
    - name: storeField
      expression: "variables.isRestore ? 'spec.from.s3' : 'spec.s3'"
    - name: storeSecret
      expression: >-
        string((variables.isRestore ? variables.spec.from : variables.spec).?s3.?credentialsSecret.orValue(''))
  validations:
    - expression: >-
        variables.mayCreateJobs
        || authorizer.group('').resource('secrets').namespace(request.namespace).name(variables.agentSecret).check('get').allowed()
      reason: Forbidden
      messageExpression: >-
        (variables.isRestore ? 'spec.target: a restore replaces' : 'spec.source: a backup reads')
        + ' all of the data, so you need the right to get Secret ' + string(variables.agentSecret) + ' or to create Jobs'
    # Labels can put a pod behind a Service, past a network policy, or into a cloud identity.
    - expression: >-
        variables.mayCreateJobs
        || (object.spec.?job.?serviceAccountName.orValue('') == '' && size(object.spec.?job.?labels.orValue({})) == 0)
      reason: Forbidden
      message: "spec.job: to choose the pod's service account or labels, you need the right to create Jobs"
    - expression: variables.mayCreateJobs || variables.storeSecret != ''
      reason: Forbidden
      messageExpression: >-
        variables.storeField + ".credentialsSecret: without it "
        + (variables.isRestore ? "a restore uses the credentials of a backup or the pod" : "a backup uses the pod's cloud identity")
        + ", so you need the right to create Jobs"
    - expression: >-
        variables.mayCreateJobs || variables.storeSecret == ''
        || authorizer.group('').resource('secrets').namespace(request.namespace).name(variables.storeSecret).check('get').allowed()
      reason: Forbidden
      messageExpression: >-
        variables.storeField + '.credentialsSecret: you need the right to get Secret ' + variables.storeSecret + ' or to create Jobs'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: redis-operator.redis-operator.backups
spec:
  policyName: redis-operator.redis-operator.backups
  validationActions: [Deny]
