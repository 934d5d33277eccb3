package health

import (
	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Demotion says why the primary, which may be nil, of a group that is to become a standby is not demoted.
func Demotion(snapshot inventory.Snapshot, primary *observe.Server) (report status.Report) {
	source := snapshot.Import.Source
	if source == nil || !source.Standby || primary == nil {
		return report
	}
	const stays = "%s stays the primary, because spec.replicaOf.host %s cannot take over: %s."
	switch agent := primary.Status; {
	case agent.SourceRefusal == agentapi.SourceDiverged:
		report.NotReady(status.Stalled(v1beta2.ReasonSourceDiverged, stays+" Name another server, or remove spec.replicaOf. "+
			"To set this site's data aside and follow that server, set the annotation %s=%s.",
			primary.Name, source.Host, agent.SourceError, v1beta2.AnnotationAcceptSource, agent.SourceReplID))
	case agent.SourceRefusal != "":
		report.NotReady(status.Stalled(v1beta2.ReasonImportRefused, stays+" Name another server, or remove spec.replicaOf.",
			primary.Name, source.Host, agent.SourceError))
	case agent.SourceError != "":
		report.NotReady(status.Waiting(v1beta2.ReasonDemoting, stays, primary.Name, source.Host, agent.SourceError))
	}
	return report
}
