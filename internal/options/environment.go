package options

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// opstreeGates choose between behaviours of which this operator has only the safer one.
var opstreeGates = []string{"AvoidCommandLinePassword", "GenerateConfigInInitContainer"}

// readEnvironment completes o. givenFlags holds the flags that were on the command line.
func (o *Options) readEnvironment(getenv func(string) string, givenFlags map[string]string) error {
	env := func(name string) string { return strings.TrimSpace(getenv(name)) }

	o.Namespace = env("POD_NAMESPACE")
	o.AgentImage = cmp.Or(env("INIT_CONTAINER_IMAGE"), env("OPERATOR_IMAGE"))
	o.DNSDomain = cmp.Or(strings.ToLower(strings.Trim(env("SERVICE_DNS_DOMAIN"), ".")), "cluster.local")
	o.ClaimTemplateName = env("OPERATOR_STS_PVC_TEMPLATE_NAME")
	if env("EXEC_COMMAND_TIMEOUT") != "" {
		o.Ignored = append(o.Ignored, "EXEC_COMMAND_TIMEOUT")
	}

	problems := []error{
		checkName("SERVICE_DNS_DOMAIN", o.DNSDomain, validation.IsDNS1123Subdomain),
		checkName("OPERATOR_STS_PVC_TEMPLATE_NAME", o.ClaimTemplateName, validation.IsDNS1123Label),
		o.readWatchNamespaces(env("WATCH_NAMESPACE")),
		o.readMaxConcurrentReconciles(env("MAX_CONCURRENT_RECONCILES")),
	}
	if _, given := givenFlags[enableWebhooksFlag]; !given {
		problems = append(problems, o.readEnableWebhooks(env("ENABLE_WEBHOOKS")))
	}
	if gates, given := givenFlags[featureGatesFlag]; given {
		problems = append(problems, o.readGates("--"+featureGatesFlag, gates))
	} else {
		problems = append(problems, o.readGates("FEATURE_GATES", env("FEATURE_GATES")))
	}
	return errors.Join(problems...)
}

func (o *Options) readWatchNamespaces(list string) error {
	namespaces := splitList(list)
	// Reading "," as all namespaces would widen what somebody meant to narrow.
	if list != "" && len(namespaces) == 0 {
		return fmt.Errorf("WATCH_NAMESPACE: %q names no namespace", list)
	}
	for _, namespace := range namespaces {
		if err := checkName("WATCH_NAMESPACE", namespace, validation.IsDNS1123Label); err != nil {
			return err
		}
	}
	slices.Sort(namespaces)
	o.WatchNamespaces = slices.Compact(namespaces)
	return nil
}

func (o *Options) readMaxConcurrentReconciles(text string) error {
	if text == "" {
		return nil
	}
	count, err := strconv.Atoi(text)
	if err != nil {
		return fmt.Errorf("MAX_CONCURRENT_RECONCILES: %q is not a whole number", text)
	}
	o.MaxConcurrentReconciles = count
	return nil
}

func (o *Options) readEnableWebhooks(text string) error {
	if text == "" {
		return nil
	}
	enabled, err := strconv.ParseBool(text)
	if err != nil {
		return fmt.Errorf("ENABLE_WEBHOOKS: %q is neither true nor false", text)
	}
	o.Webhooks.Enabled = enabled
	return nil
}

func (o *Options) readGates(source, list string) error {
	for _, pair := range splitList(list) {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !slices.Contains(opstreeGates, name) {
			return fmt.Errorf("%s: unknown gate %q: the gates are %s", source, name, strings.Join(opstreeGates, " and "))
		}
		if _, err := strconv.ParseBool(strings.TrimSpace(value)); err != nil {
			return fmt.Errorf("%s: %q must be %s=true or %s=false", source, pair, name, name)
		}
		o.Ignored = append(o.Ignored, name)
	}
	return nil
}

func checkName(variable, name string, check func(string) []string) error {
	if problems := check(name); name != "" && len(problems) > 0 {
		return fmt.Errorf("%s: %q: %s", variable, name, strings.Join(problems, "; "))
	}
	return nil
}

func splitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
