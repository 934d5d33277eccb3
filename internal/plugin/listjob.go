package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// This file reads a store through a Job. The endpoint, the network policies and the cloud identity are then those of
// the backups, and no key leaves the cluster.

const (
	listTimeout      = 5 * time.Minute
	listPollInterval = 200 * time.Millisecond
	// podCreationTime is how long a Job may be without a pod before its events are read for the cause.
	podCreationTime = 3 * time.Second
	cleanupTimeout  = 10 * time.Second
)

const defaultOperatorNamespace = "redis-operator"

var errNoImage = errors.New("cannot find the operator's image, which reads the store")

// jobOptions are the flags for a Job that reads a store.
type jobOptions struct{ image, operatorNamespace, serviceAccount string }

func (p *plugin) addJobFlags(command *cobra.Command, o *jobOptions) {
	flags := command.Flags()
	flags.StringVar(&o.serviceAccount, "service-account", "", "The service account, and so the cloud identity, that reads the store; by default that of the backups")
	flags.StringVar(&o.image, "image", "", "The operator's image, which lists the store; by default it is looked up")
	flags.StringVar(&o.operatorNamespace, "operator-namespace", defaultOperatorNamespace, "Where to look that image up")
	completeFlag(command, "operator-namespace", completer{p}.completeNamespace)
}

// overlay returns a resource's settings, which may be nil, with the flags laid over them.
func (o jobOptions) overlay(job *v1beta2.BackupJob) *v1beta2.BackupJob {
	if o.serviceAccount == "" {
		return job
	}
	job = cmp.Or(job.DeepCopy(), &v1beta2.BackupJob{})
	job.ServiceAccountName = o.serviceAccount
	return job
}

// listStore runs a Job, returns the lines in its log, and deletes it.
func (p *plugin) listStore(ctx context.Context, store storeToList, o jobOptions, timeout time.Duration) ([]backupapi.ListingLine, error) {
	job, err := p.listJob(ctx, store, o)
	if err != nil {
		return nil, err
	}
	if err := p.client.Create(ctx, job); err != nil {
		return nil, fmt.Errorf("starting the Job that reads the store: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		_ = p.client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)) // Otherwise its TTL does.
	}()

	pod, ended, err := p.awaitListJob(ctx, job, timeout)
	if err != nil {
		return nil, err
	}
	if ended.ExitCode != 0 {
		return nil, errors.New(backupapi.FailureCause(ended.ExitCode, ended.Reason, ended.Message))
	}
	report, err := backupapi.ParseReport(ended.Message)
	if err != nil {
		return nil, fmt.Errorf("reading the report of pod %s: %w", pod, err)
	}
	log, err := p.core.Get().Namespace(p.namespace).Resource("pods").Name(pod).SubResource("log").
		Param("container", k8sutils.ContainerBackup).Do(ctx).Raw()
	if err != nil {
		return nil, fmt.Errorf("reading the log of pod %s: %w", pod, err)
	}
	return parseListing(log, report.Listed)
}

// parseListing fails if lines are missing, as when the kubelet has rotated the log.
func parseListing(log []byte, printed int) (lines []backupapi.ListingLine, err error) {
	for text := range bytes.Lines(log) {
		var line backupapi.ListingLine
		if json.Unmarshal(text, &line) == nil && line != (backupapi.ListingLine{}) {
			lines = append(lines, line)
		}
	}
	if len(lines) != printed {
		return nil, fmt.Errorf("the Job's log holds %d of the %d entries: list a smaller folder with --bucket and --prefix", len(lines), printed)
	}
	return lines, nil
}

func (p *plugin) listJob(ctx context.Context, store storeToList, o jobOptions) (*batchv1.Job, error) {
	spec := store.spec
	spec.Job = o.overlay(spec.Job)
	if errs := spec.Validate(); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	platform, err := p.platform(ctx, o)
	if err != nil {
		return nil, err
	}
	var source []k8sutils.PodSet
	if spec.Source.Name != "" {
		in, err := p.get(ctx, spec.Source.Kind, spec.Source.Name)
		if err == nil {
			source = k8sutils.Describe(in.Instance, platform)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	owner := metav1.ObjectMeta{Namespace: p.namespace, UID: uuid.NewUUID(), Annotations: store.annotations}
	return k8sutils.ListJob(owner, spec, source, platform), nil
}

// platform finds out what the operator knows from its own settings.
func (p *plugin) platform(ctx context.Context, o jobOptions) (k8sutils.Platform, error) {
	_, err := p.client.RESTMapper().RESTMapping(schema.GroupKind{Group: "security.openshift.io", Kind: "SecurityContextConstraints"})
	platform := k8sutils.Platform{AgentImage: o.image, AssignsIDs: err == nil}
	if platform.AgentImage == "" {
		platform.AgentImage = p.imageOfOperator(ctx, o.operatorNamespace)
	}
	if platform.AgentImage == "" {
		platform.AgentImage = p.imageOfAgents(ctx)
	}
	if platform.AgentImage == "" {
		return platform, fmt.Errorf("%w, in namespace %s or in an instance: give --operator-namespace or --image", errNoImage, o.operatorNamespace)
	}
	return platform, nil
}

// imageOfOperator returns "" if it cannot be read. It searches one namespace only: the image gets the keys to the
// store, and anybody can give a Deployment of their own the operator's label.
func (p *plugin) imageOfOperator(ctx context.Context, namespace string) string {
	var deployments appsv1.DeploymentList
	_ = p.allNamespaces.List(ctx, &deployments, client.InNamespace(namespace), client.MatchingLabels(k8sutils.OperatorLabels))
	for _, deployment := range deployments.Items {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			if at := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "INIT_CONTAINER_IMAGE" }); at >= 0 {
				return cmp.Or(container.Env[at].Value, container.Image)
			}
		}
	}
	return ""
}

// imageOfAgents returns the image that the operator has put into a StatefulSet of the namespace, or "".
func (p *plugin) imageOfAgents(ctx context.Context) string {
	var sets appsv1.StatefulSetList
	_ = p.client.List(ctx, &sets, client.HasLabels{v1beta2.LabelSetupType})
	for _, set := range sets.Items {
		for _, container := range set.Spec.Template.Spec.InitContainers {
			if container.Name == v1beta2.ContainerAgentInit {
				return container.Image
			}
		}
	}
	return ""
}

// awaitListJob returns once the container has ended, since an injected sidecar may keep the pod running. It says what
// holds the pod up, because that may pass.
func (p *plugin) awaitListJob(ctx context.Context, job *batchv1.Job, timeout time.Duration) (pod string, ended *corev1.ContainerStateTerminated, err error) {
	ctx, cancel := withOptionalTimeout(ctx, timeout)
	defer cancel()
	start, said := time.Now(), ""
	err = wait.PollUntilContextCancel(ctx, listPollInterval, false, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		if err := p.client.List(ctx, &pods, client.MatchingLabels{v1beta2.LabelApp: job.Name}); isTransient(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if len(pods.Items) == 0 {
			if time.Since(start) < podCreationTime {
				return false, nil
			}
			return false, p.whyNoPod(ctx, job)
		}
		running := inventory.Pod{Object: &pods.Items[0]}
		pod, ended = running.Object.Name, running.Container(k8sutils.ContainerBackup).State.Terminated
		if ended == nil && running.Object.Status.Phase == corev1.PodFailed {
			return false, fmt.Errorf("pod %s has failed: %s", pod, running.Object.Status.Message)
		}
		if problem := running.StartFailure(); problem != nil && problem.Message != said {
			said = problem.Message
			p.say("Waiting for pod %s: %s", pod, said)
		}
		return ended != nil, nil
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w after %s", errTimedOut, timeout)
	}
	return pod, ended, err
}

// whyNoPod returns the refusal of the Job's pod, as by a quota or for a missing service account, or nil if it finds none.
func (p *plugin) whyNoPod(ctx context.Context, job *batchv1.Job) error {
	var events corev1.EventList
	_ = p.client.List(ctx, &events, client.MatchingFields{"involvedObject.uid": string(job.UID), "reason": "FailedCreate"})
	if len(events.Items) == 0 {
		return nil
	}
	return fmt.Errorf("the Job cannot start its pod: %s", events.Items[0].Message)
}
