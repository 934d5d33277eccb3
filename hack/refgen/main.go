// Command refgen writes the API reference to the file that it is given.
//
// It walks each CRD's schema beside its Go type. The schema has the descriptions, defaults and limits; the type has the
// order of the fields, and shows where a block is shared and where it stops being ours.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/config/crd"
)

const preface = `<!-- Written by hack/refgen from the types in api/. Change those and run make generate. -->

# API reference

Every field of %s. Types of Kubernetes itself link to their own reference.
[The API page](api.md) has the defaults and rules that no schema can hold.

| Kind | Short name | What it is |
|---|---|---|
`

var apiPackage = reflect.TypeFor[v1beta2.Redis]().PkgPath()

type schema = apiextensionsv1.JSONSchemaProps

// block is a struct of ours, with the schema of the first place where it is used.
type block struct {
	goType reflect.Type
	schema schema
}

// page collects blocks as its tables link to them.
type page struct {
	strings.Builder
	blocks []block
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: refgen FILE")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(path string) error {
	scheme := runtime.NewScheme()
	crds, err := crd.All()
	if err := cmp.Or(err, v1beta2.AddToScheme(scheme)); err != nil {
		return err
	}
	p := &page{}
	fmt.Fprintf(p, preface, code(v1beta2.GroupVersion.String()))
	for _, definition := range crds {
		names, root := definition.Spec.Names, *definition.Spec.Versions[0].Schema.OpenAPIV3Schema
		goType, known := scheme.KnownTypes(v1beta2.GroupVersion)[names.Kind]
		if !known {
			return fmt.Errorf("kind %q has no Go type", names.Kind)
		}
		fmt.Fprintf(p, "| %s | %s | %s |\n", p.link(goType, root), code(names.ShortNames...), prose(root.Description))
	}
	// Each kind is followed by the blocks that no earlier kind has.
	kinds, next := slices.Clone(p.blocks), len(p.blocks)
	for _, kind := range kinds {
		for p.section("##", kind); next < len(p.blocks); next++ {
			p.section("###", p.blocks[next])
		}
	}
	return os.WriteFile(path, []byte(p.String()), 0o644)
}

func (p *page) section(heading string, b block) {
	var shared, rows []string
	for field := range b.goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if property, ok := b.schema.Properties[name]; ok {
			notes := append([]string{prose(property.Description)}, rules(property, slices.Contains(b.schema.Required, name))...)
			rows = append(rows, fmt.Sprintf("| %s | %s | %s |", code(name), p.typeName(field.Type, property), strings.TrimSpace(strings.Join(notes, " "))))
		} else if field.Anonymous && field.Type.PkgPath() == apiPackage {
			shared = append(shared, p.link(field.Type, b.schema))
		}
	}
	fmt.Fprintf(p, "\n%s %s\n", heading, b.goType.Name())
	if len(shared) > 0 {
		fmt.Fprintf(p, "\nHas the fields of %s.\n", strings.Join(shared, ", "))
	}
	if len(rows) > 0 {
		fmt.Fprintf(p, "\n| Field | Type | Meaning |\n|---|---|---|\n%s\n", strings.Join(rows, "\n"))
	}
}

func (p *page) typeName(goType reflect.Type, s schema) string {
	switch {
	case goType.Kind() == reflect.Pointer:
		return p.typeName(goType.Elem(), s)
	case s.Items != nil:
		return "list of " + p.typeName(goType.Elem(), *s.Items.Schema)
	case goType.Kind() == reflect.Map:
		return "map of " + p.typeName(goType.Elem(), *s.AdditionalProperties.Schema)
	case goType.Kind() != reflect.Struct:
		return s.Type
	case goType.PkgPath() == apiPackage:
		return p.link(goType, s)
	default:
		return fmt.Sprintf("[%[2]s](https://pkg.go.dev/%[1]s#%[2]s)", goType.PkgPath(), goType.Name())
	}
}

func (p *page) link(goType reflect.Type, s schema) string {
	if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.goType == goType }) {
		p.blocks = append(p.blocks, block{goType, s})
	}
	return fmt.Sprintf("[%s](#%s)", goType.Name(), strings.ToLower(goType.Name()))
}

// rules puts into words what the schema demands of a field.
func rules(s schema, required bool) (sentences []string) {
	var choices []string
	for _, choice := range s.Enum {
		choices = append(choices, literal(&choice))
	}
	if len(choices) > 0 {
		sentences = append(sentences, "One of "+code(choices...)+".")
	}
	if s.Minimum != nil {
		sentences = append(sentences, fmt.Sprintf("At least %.0f.", *s.Minimum))
	}
	if s.Maximum != nil {
		sentences = append(sentences, fmt.Sprintf("At most %.0f.", *s.Maximum))
	}
	if s.MaxItems != nil {
		sentences = append(sentences, fmt.Sprintf("At most %d items.", *s.MaxItems))
	}
	if s.Default != nil && literal(s.Default) != "{}" {
		sentences = append(sentences, "Default: "+code(literal(s.Default))+".")
	} else if required {
		sentences = append(sentences, "**Required.**")
	}
	return sentences
}

func literal(value *apiextensionsv1.JSON) string {
	return cmp.Or(strings.Trim(string(value.Raw), `"`), `""`)
}

func code(words ...string) string { return "`" + strings.Join(words, "`, `") + "`" }

// prose fits a description into a table's cell.
func prose(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(strings.Join(strings.Fields(text), " "))
}
