package plugin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// completer answers shell completions. A shell has no place for errors, so a completion that meets one offers nothing.
type completer struct{ plugin *plugin }

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete)) // It fails only for a misspelt flag.
}

func offer(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func (c completer) completeInstance(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || c.plugin.connect() != nil {
		return offer(nil, typed)
	}
	kinds, prefix := instanceKinds, ""
	if word, _, qualified := strings.Cut(typed, "/"); qualified {
		kind, err := c.plugin.kindOf(word)
		if err != nil {
			return offer(nil, typed)
		}
		kinds, prefix = []string{kind}, word+"/"
	}
	var words []string
	for _, kind := range kinds {
		words = append(words, c.listNames(command.Context(), v1beta2.GroupVersion.WithKind(kind), prefix)...)
	}
	return offer(words, typed)
}

func (c completer) completeSwitchover(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return c.completeInstance(command, args, typed)
	}
	if in, err := c.plugin.find(command.Context(), args[0]); err == nil {
		return offer(in.replicas(), typed)
	}
	return offer(nil, typed)
}

func (c completer) completePod(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		if in, err := c.plugin.find(command.Context(), args[0]); err == nil {
			return offer(names(in.wantedPods()), typed)
		}
	}
	return offer(nil, typed)
}

func (c completer) completeNamespace(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if c.plugin.connect() != nil {
		return offer(nil, typed)
	}
	return offer(c.listNames(command.Context(), corev1.SchemeGroupVersion.WithKind("Namespace"), ""), typed)
}

// completeKind offers the names of the operator's resources of one kind.
func (c completer) completeKind(kind string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		if c.plugin.connect() != nil {
			return offer(nil, typed)
		}
		return offer(c.listNames(command.Context(), v1beta2.GroupVersion.WithKind(kind), ""), typed)
	}
}

func (c completer) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := c.plugin.flags.ToRawKubeConfigLoader().RawConfig()
	return offer(slices.Collect(maps.Keys(config.Contexts)), typed)
}

func (c completer) listNames(ctx context.Context, kind schema.GroupVersionKind, prefix string) (words []string) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	_ = c.plugin.client.List(ctx, &list)
	for _, item := range list.Items {
		words = append(words, prefix+item.Name)
	}
	return words
}
