package history

// OtherSite is the role of another site's server, as seen by a group that is to become its standby. It is empty if that
// is unknown, or if the group must not be demoted for that server.
type OtherSite string

const (
	// SiteFollows is a replica of the group's primary.
	SiteFollows OtherSite = "follows"
	// SiteLeads is a primary, as after it was promoted by force.
	SiteLeads OtherSite = "leads"
)
