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

// A shell has no place for errors, so a completion that meets one offers nothing.

func completeFlag(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete)) // It fails only for a misspelt flag.
}

func offer(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

func (p *plugin) completeInstance(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || p.connect() != nil {
		return offer(nil, typed)
	}
	kinds, prefix := instanceKinds, ""
	if word, _, qualified := strings.Cut(typed, "/"); qualified {
		kind, err := p.kindOf(word)
		if err != nil {
			return offer(nil, typed)
		}
		kinds, prefix = []string{kind}, word+"/"
	}
	var words []string
	for _, kind := range kinds {
		words = append(words, p.listNames(command.Context(), v1beta2.GroupVersion.WithKind(kind), prefix)...)
	}
	return offer(words, typed)
}

func (p *plugin) completeSwitchover(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return p.completeInstance(command, args, typed)
	}
	if in, err := p.find(command.Context(), args[0]); err == nil {
		return offer(in.replicas(), typed)
	}
	return offer(nil, typed)
}

func (p *plugin) completePod(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		if in, err := p.find(command.Context(), args[0]); err == nil {
			return offer(names(in.slots()), typed)
		}
	}
	return offer(nil, typed)
}

func (p *plugin) completeNamespace(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if p.connect() != nil {
		return offer(nil, typed)
	}
	return offer(p.listNames(command.Context(), corev1.SchemeGroupVersion.WithKind("Namespace"), ""), typed)
}

func (p *plugin) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := p.flags.ToRawKubeConfigLoader().RawConfig()
	return offer(slices.Collect(maps.Keys(config.Contexts)), typed)
}

func (p *plugin) listNames(ctx context.Context, kind schema.GroupVersionKind, prefix string) (words []string) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	_ = p.client.List(ctx, &list)
	for _, item := range list.Items {
		words = append(words, prefix+item.Name)
	}
	return words
}
