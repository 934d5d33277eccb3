package desired

import (
	"strings"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// validate applies the rules of admission, since no webhook need have run. The rules of ValidateNew refuse a new
// instance. For one that has run, they are only reported as fields without effect.
func validate(snapshot inventory.Snapshot) (report status.Report, refusal *status.Problem) {
	errs, onlyIfNew := snapshot.Instance.Validate(), v1beta2.ValidateNew(snapshot.Instance)
	if !snapshot.HasWorkload(hasRun) {
		errs = append(errs, onlyIfNew...)
	}
	if len(errs) > 0 {
		return report, status.Stalled(v1beta2.ReasonInvalidSpec, "%v", v1beta2.FirstErrors(errs).ToAggregate())
	}
	for _, err := range onlyIfNew {
		report.NotApplied(err.Field + ": " + err.Detail + ".")
	}
	return report, nil
}

// hasRun reports whether the workload is not new. That also holds while its StatefulSet is being made again.
func hasRun(w *inventory.Workload) bool {
	return w.Live != nil || w.Current != nil || w.HasPod(inventory.Pod.Exists)
}

// refuseChange names a change that running pods cannot be rolled through.
func refuseChange(w *inventory.Workload) *status.Problem {
	if w.Live == nil {
		return nil
	}
	dataTemplate, hadNodeConf := w.LiveClaimTemplates()
	hadData := dataTemplate != ""
	mayAddVolume := w.Durable && v1beta2.HasReplicas(w.Owner)
	switch {
	case hadData != w.Durable && !mayAddVolume:
		return status.Stalled(v1beta2.ReasonInvalidSpec, "The volume claim template cannot be removed from spec.storage while the instance "+
			"runs, nor added to a server that has no replica. Make the spec match StatefulSet %s, and copy the data to a new instance.", w.Name)
	case hadNodeConf != (w.NodeConf != nil):
		return status.Stalled(v1beta2.ReasonInvalidSpec, "spec.storage.nodeConfVolume cannot change while the instance runs. Make the "+
			"spec match StatefulSet %s, and copy the data to a new instance.", w.Name)
	case w.LivePort() != w.Port:
		return status.Stalled(v1beta2.ReasonInvalidSpec, "spec.port cannot change while the instance runs. Set it back to %d; or delete "+
			"the resource, keeping its volumes, and apply it again.", w.LivePort())
	default:
		return nil
	}
}

// refuseHibernation names what would lose data if the running servers were all stopped.
func refuseHibernation(w *inventory.Workload, settings agentapi.Settings) *status.Problem {
	if !w.Hibernates() || w.IsSentinel() || w.LiveSize() == 0 {
		return nil
	}
	const refusal = "The instance does not hibernate, as that could lose data: "
	switch {
	case !k8sutils.SavesOnExit(settings):
		return status.Stalled(v1beta2.ReasonInvalidSpec, refusal+"the config turns off both appendonly and save. Turn one of them on first.")
	case w.HasPod(inventory.Pod.LacksVolume):
		return status.Stalled(v1beta2.ReasonInvalidSpec, refusal+"some pods of %s have no volume yet. Let them get one first.", w.Name)
	case w.HasPod(inventory.Pod.IsAgentless):
		return status.Stalled(v1beta2.ReasonInvalidSpec, refusal+"the Opstree operator made some of its pods. Have them replaced first.")
	default:
		return nil
	}
}

// unappliedFields says which parts of the spec have no effect under these settings.
func unappliedFields(w *inventory.Workload, settings agentapi.Settings) (report status.Report) {
	if w.ExposureWithheld(settings) {
		report.NotApplied(w.Name + " has no password, so it gets no NodePort, LoadBalancer, host port or host network: set redisSecret, " +
			"or the annotation " + v1beta2.AnnotationAllowUnauthenticated + `: "true".`)
	}
	declaresDefault := settings.Users.Has(redisconf.DefaultUser)
	if declaresDefault && w.KubernetesConfig.RedisSecret.IsSet() {
		report.NotApplied("The ACL file declares the default user, so that line sets its password and redisSecret does not.")
	}
	declaresOthersOnly := !declaresDefault && len(settings.Users.Declared()) > 0
	if declaresOthersOnly && !w.RequiresAuth(settings) && !w.ACL.FromPVC() {
		report.NotApplied(`The ACL has no default user, and clients that do not log in keep all rights: add the line "user default off".`)
	}
	if names := w.DeniedExporterVariables(); len(names) > 0 {
		report.NotApplied("The exporter's internal user may not read keys, clients or the config. For " + strings.Join(names, ", ") +
			", set REDIS_USER and REDIS_PASSWORD in redisExporter.env to a user that may.")
	}
	return report
}
