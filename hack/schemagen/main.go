// Schemagen writes the values.schema.json of each instance chart from charts/redis-common/schema.yaml.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema is a JSON Schema that unmarshals from the short form in schema.yaml.
type schema struct {
	Dialect       string            `json:"$schema,omitempty"`
	Type          []string          `json:"type,omitempty"`
	Enum          []*string         `json:"enum,omitempty"`
	MaxItems      *int              `json:"maxItems,omitempty"`
	MaxProperties *int              `json:"maxProperties,omitempty"`
	Open          *bool             `json:"additionalProperties,omitempty"`
	Properties    map[string]schema `json:"properties,omitempty"`
}

func (s *schema) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		s.Type, s.Open = []string{"object", "null"}, new(false)
		return json.Unmarshal(text, &s.Properties)
	}
	var words string
	if err := json.Unmarshal(text, &words); err != nil {
		return err
	}
	if values, isEnum := strings.CutPrefix(words, "one of "); isEnum {
		for value := range strings.FieldsSeq(values) {
			s.Enum = append(s.Enum, &value)
		}
		s.Enum = append(s.Enum, new(""), nil)
		return nil
	}
	s.Type = append(strings.Fields(words), "null")
	// Values files write "nothing" as [] or {}, whichever the field takes.
	switch words {
	case "array":
		s.Type, s.MaxProperties = append(s.Type, "object"), new(0)
	case "object":
		s.Type, s.MaxItems = append(s.Type, "array"), new(0)
	}
	return nil
}

func main() {
	if err := generate("charts"); err != nil {
		log.Fatal(err)
	}
}

func generate(directory string) error {
	text, err := os.ReadFile(filepath.Join(directory, "redis-common", "schema.yaml"))
	if err != nil {
		return err
	}
	var source struct{ Charts map[string]schema }
	if err := yaml.Unmarshal(text, &source); err != nil {
		return fmt.Errorf("reading schema.yaml: %w", err)
	}
	for chart, root := range source.Charts {
		root.Dialect = "http://json-schema.org/draft-07/schema#"
		text, err := json.MarshalIndent(root, "", " ")
		if err := errors.Join(err, os.WriteFile(filepath.Join(directory, chart, "values.schema.json"), append(text, '\n'), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
