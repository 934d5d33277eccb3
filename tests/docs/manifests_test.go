package docs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/internal/webhook"
)

// A YAML block in the manual takes one of three forms, which a reader can tell apart by its first line.
var (
	wholeManifest = regexp.MustCompile(`\A(#.*\n)*apiVersion:`)
	fragment      = regexp.MustCompile(`\A(#.*\n)*(spec|metadata):`)
	chartValues   = regexp.MustCompile(`\A# values\.yaml of (charts/[a-z-]+)`)

	errUnknownForm = errors.New(`a YAML block must start with "apiVersion:", with "spec:" or "metadata:" if it is a part of a ` +
		`resource, or with "# values.yaml of charts/NAME"`)
)

var (
	// hereDocument matches a manifest that a shell command reads.
	hereDocument = regexp.MustCompile(`(?ms)<<'?[A-Z]+'?\n(apiVersion:.*?)^[A-Z]+$`)
	// computedTime matches a time that the shell fills in there.
	computedTime = regexp.MustCompile(`time: "\$.*"`)
)

// foreignGroups belong to other projects, whose CRDs the API server lacks. Their manifests are only parsed.
var foreignGroups = []string{"argoproj.io", "cert-manager.io", "monitoring.coreos.com"}

// checker tries YAML blocks as server-side dry runs.
type checker struct {
	env *testenv.Env
	// smallest has a resource of each kind, as JSON.
	smallest [][]byte
}

func newChecker(t *testing.T) checker {
	env := testenv.Start(t, testenv.WithWebhooks(root+"/config/webhook/manifests.yaml"))
	env.RunManager(t, webhook.Setup)
	smallest, err := splitDocuments(string(read(t, "tests/docs/testdata/smallest.yaml")))
	redistest.Must(t, err)
	c := checker{env: env, smallest: smallest}
	// Admission ignores a webhook that does not answer yet.
	testenv.Eventually(t, func() error {
		err := c.checkPatched(t.Context(), smallest[0], []byte(`{"spec": {"kubernetesConfig": {"image": ""}}}`))
		return redistest.Expect(strings.Contains(fmt.Sprint(err), "admission webhook"), err, nil)
	})
	return c
}

// splitDocuments returns each document as JSON. A repeated key is an error.
func splitDocuments(text string) (documents [][]byte, err error) {
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if document, err = yaml.YAMLToJSONStrict(document); err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func (c checker) check(ctx context.Context, block string) error {
	var checkDocument func(context.Context, []byte) error
	switch {
	case chartValues.MatchString(block):
		return checkValues(ctx, chartValues.FindStringSubmatch(block)[1], block)
	case wholeManifest.MatchString(block):
		checkDocument = c.checkManifest
	case fragment.MatchString(block):
		checkDocument = c.checkFragment
	default:
		return errUnknownForm
	}
	documents, err := splitDocuments(block)
	for _, document := range documents {
		err = errors.Join(err, checkDocument(ctx, document))
	}
	return err
}

func checkValues(ctx context.Context, chart, values string) error {
	helm := exec.CommandContext(ctx, "helm", "template", "example", path.Join(root, chart), "--values=-")
	var complaints bytes.Buffer
	helm.Stdin, helm.Stderr = strings.NewReader(values), &complaints
	if err := helm.Run(); err != nil {
		return fmt.Errorf("helm: %w: %s", err, &complaints)
	}
	return nil
}

// checkFragment passes if a resource of any kind is valid with the fragment.
func (c checker) checkFragment(ctx context.Context, fragment []byte) (refusals error) {
	for _, resource := range c.smallest {
		err := c.checkPatched(ctx, resource, fragment)
		if err == nil {
			return nil
		}
		refusals = errors.Join(refusals, err)
	}
	return fmt.Errorf("no kind accepts this fragment:\n%w", refusals)
}

func (c checker) checkPatched(ctx context.Context, resource, patch []byte) error {
	patched, err := jsonpatch.MergePatch(resource, patch)
	if err != nil {
		return err
	}
	return c.checkManifest(ctx, patched)
}

func (c checker) checkManifest(ctx context.Context, manifest []byte) error {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(manifest); err != nil {
		return err
	}
	if slices.Contains(foreignGroups, object.GroupVersionKind().Group) {
		return nil
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}}
	if err := c.env.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	if err := c.env.Client.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return err
	}
	return c.checkAsReconciler(object)
}

// checkAsReconciler applies the rules of the kinds that have no webhook, which would stall with InvalidSpec.
func (c checker) checkAsReconciler(object *unstructured.Unstructured) error {
	typed, err := c.env.Scheme.New(object.GroupVersionKind())
	if err != nil {
		return err
	}
	if err := c.env.Scheme.Convert(object, typed, nil); err != nil {
		return err
	}
	var errs field.ErrorList
	switch resource := typed.(type) {
	case *v1beta2.RedisUser:
		errs = resource.Validate()
	case *v1beta2.RedisBackup:
		errs = resource.Spec.Validate()
	case *v1beta2.RedisBackupSchedule:
		_, errs = resource.Spec.Timetable()
	case *v1beta2.RedisRestore:
		errs = resource.Spec.Validate()
	}
	return errs.ToAggregate()
}

// yamlIn returns a YAML block's text, or else the manifests that its commands read.
func yamlIn(block codeBlock) (texts []string) {
	if block.language == "yaml" || block.language == "yml" || wholeManifest.MatchString(block.text) {
		return []string{block.text}
	}
	for _, match := range hereDocument.FindAllStringSubmatch(block.text, -1) {
		texts = append(texts, computedTime.ReplaceAllString(match[1], `time: "2027-03-01T14:05:00Z"`))
	}
	return texts
}

func TestManifests(t *testing.T) {
	c := newChecker(t)

	t.Run("those of the manual are accepted", func(t *testing.T) {
		checked := 0
		for _, page := range readPages(t) {
			for _, block := range page.blocks {
				for _, text := range yamlIn(block) {
					checked++
					if err := c.check(t.Context(), text); err != nil {
						t.Errorf("%s: %v", block.place, err)
					}
				}
			}
		}
		if checked == 0 {
			t.Error("the manual has no manifests")
		}
		t.Logf("checked %d blocks", checked)
	})

	t.Run("mistakes are found", func(t *testing.T) {
		for block, want := range map[string]string{
			"apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringdata: {}": `unknown field "stringdata"`,
			"spec: {clusterSise: 3}":                                 `unknown field "spec.clusterSise"`,
			"spec: {clusterSize: 2, durability: Synchronous}":        "needs 3 or more pods",
			"spec: {schedule: every night}":                          "spec.schedule: Invalid",
			"spec: {}\nspec: {}":                                     "already set",
			"clusterSize: 3":                                         errUnknownForm.Error(),
			"# values.yaml of charts/redis-operator\nreplicas: many": "replicas",
		} {
			if err := c.check(t.Context(), block); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%q: got %v, want %q", block, err, want)
			}
		}
	})
}
