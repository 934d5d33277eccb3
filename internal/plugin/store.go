package plugin

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// addStoreFlags adds the flags that name a bucket and the way to it. Each command has a flag of its own for the folder.
func addStoreFlags(command *cobra.Command, s3 *v1beta2.S3Location) {
	flags := command.Flags()
	flags.StringVar(&s3.Bucket, "bucket", "", "An existing bucket")
	flags.StringVar(&s3.Endpoint, "endpoint", "", "URL of the S3 endpoint as pods reach it, if it is not AWS")
	flags.StringVar(&s3.Region, "region", "", "Region of the bucket")
	flags.StringVar(&s3.CredentialsSecret, "credentials-secret", "", "A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	flags.BoolVar(&s3.UsePodIdentity, "use-pod-identity", false, "Send the pod's cloud identity to an endpoint that is not AWS S3")
	flags.StringVar(&s3.Proxy, "s3-proxy", "", "URL of an HTTP proxy through which pods reach the store")
	flags.StringVar((*string)(&s3.AddressingStyle), "addressing-style", "", "Path or VirtualHost")
	styles := []string{string(v1beta2.S3AddressingPath), string(v1beta2.S3AddressingVirtualHost)}
	completeFlag(command, "addressing-style", cobra.FixedCompletions(styles, cobra.ShellCompDirectiveNoFileComp))
}

// overlayStore returns a resource's location with the flags that were given laid over it.
func overlayStore(s3, flags v1beta2.S3Location) v1beta2.S3Location {
	s3.Endpoint = cmp.Or(flags.Endpoint, s3.Endpoint)
	s3.Prefix = cmp.Or(flags.Prefix, s3.Prefix)
	s3.Region = cmp.Or(flags.Region, s3.Region)
	s3.CredentialsSecret = cmp.Or(flags.CredentialsSecret, s3.CredentialsSecret)
	s3.UsePodIdentity = s3.UsePodIdentity || flags.UsePodIdentity
	s3.Proxy = cmp.Or(flags.Proxy, s3.Proxy)
	s3.AddressingStyle = cmp.Or(flags.AddressingStyle, s3.AddressingStyle)
	return s3
}
