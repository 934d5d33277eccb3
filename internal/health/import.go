package health

import (
	"slices"
	"strings"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Import returns how an import stands, given the server that follows the external source, which may be nil.
func Import(snapshot inventory.Snapshot, importer *observe.Server) (link v1beta2.ReplicaOfStatus, report status.Report) {
	if importer == nil {
		return link, report
	}
	link.LinkUp = importer.Info.LinkUp && importer.Info.Follows == importer.ImportAddress()
	link.LagBytes = importer.Status.SourceLag
	if source := snapshot.Import.Source; source != nil && !link.LinkUp {
		report.NotReady(sourceProblem(snapshot.Main, source, importer))
	}
	return link, report
}

// sourceProblem says why the importer does not follow the source, or returns nil if no cause is known.
func sourceProblem(w *inventory.Workload, source *v1beta2.ReplicaOf, importer *observe.Server) *status.Problem {
	host := source.Host
	const refused = "spec.replicaOf.host %s cannot be imported from: %s. Name another server, or remove spec.replicaOf."
	switch agent := importer.Status; {
	case namesOwnInstance(w, host):
		return status.Stalled(v1beta2.ReasonImportRefused, refused, host, "it leads to this instance itself")
	case agent.SourceRefusal == agentapi.SourceUnsuitable:
		return status.Stalled(v1beta2.ReasonImportRefused, refused, host, agent.SourceError)
	case agent.SourceRefusal == agentapi.SourceDiverged && source.Standby:
		return status.Stalled(v1beta2.ReasonSourceDiverged, "%s keeps its copy, read-only, and does not follow %s: %s. "+
			"To set this site's data aside and follow that server, set the annotation %s=%s.",
			importer.Name, host, agent.SourceError, v1beta2.AnnotationAcceptSource, agent.SourceReplID)
	case agent.SourceRefusal == agentapi.SourceDiverged:
		return status.Stalled(v1beta2.ReasonSourceDiverged, "%s keeps its copy, and no longer follows %s: %s. To go on with the copy, "+
			"remove spec.replicaOf. To overwrite it with that server's data, set the annotation %s=%s.",
			importer.Name, host, agent.SourceError, v1beta2.AnnotationAcceptSource, agent.SourceReplID)
	case agent.SourceError != "":
		return status.Waiting(v1beta2.ReasonImporting, "%s cannot follow the outside server: %s", importer.Name, agent.SourceError)
	default:
		return nil
	}
}

// namesOwnInstance reports whether host is a Service or a pod of the workload. The agent cannot tell that of a Service
// which leads nowhere, as these do until the import is ready.
func namesOwnInstance(w *inventory.Workload, host string) bool {
	services := []string{
		w.Name, w.HeadlessService, v1beta2.PrimaryServiceName(w.Name), v1beta2.ReplicaServiceName(w.Name), v1beta2.AdditionalServiceName(w.Name),
	}
	var ownNames []string
	for _, service := range services {
		ownNames = append(ownNames, w.ServiceHost(service))
	}
	for _, pod := range w.Pods {
		ownNames = append(ownNames, w.PodHost(pod.Name))
	}
	// A pod's search path completes a name that is cut short after any label.
	labels := strings.ToLower(strings.TrimSuffix(host, ".")) + "."
	return slices.ContainsFunc(ownNames, func(name string) bool { return strings.HasPrefix(name+".", labels) })
}
