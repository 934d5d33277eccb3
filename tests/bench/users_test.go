//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// BenchmarkUsers times a thousand new RedisUsers of one replication from the first create until all are Ready, and then a
// change of one. It counts the other users and Secrets that this change writes to.
func BenchmarkUsers(b *testing.B) {
	const count = 1000
	kube := connect(b)
	within(b, kube, func(namespace string) {
		check(b, kube.Create(b.Context(), replication(namespace, "shared")))
		awaitReplications(b, kube, namespace, 1)

		began := time.Now()
		var creates errgroup.Group
		creates.SetLimit(8)
		for i := range count {
			creates.Go(func() error { return kube.Create(b.Context(), user(namespace, i)) })
		}
		check(b, creates.Wait())
		await(b, time.Second, func() error { return checkUsersReady(b, kube, namespace) })
		b.ReportMetric(time.Since(began).Seconds(), "s/all")

		before := userVersions(b, kube, namespace)
		changed := user(namespace, 0)
		check(b, kube.Get(b.Context(), client.ObjectKeyFromObject(changed), changed))
		changed.Spec.Rules = append(changed.Spec.Rules, "+ping")
		began = time.Now()
		check(b, kube.Update(b.Context(), changed))
		await(b, 50*time.Millisecond, func() error {
			check(b, kube.Get(b.Context(), client.ObjectKeyFromObject(changed), changed))
			return checkUserReady(*changed)
		})
		b.ReportMetric(time.Since(began).Seconds(), "s/change")

		awaitReplications(b, kube, namespace, 1)
		touched := 0
		for name, version := range userVersions(b, kube, namespace) {
			if name != changed.Name && version != before[name] {
				touched++
			}
		}
		b.ReportMetric(float64(touched), "others-written")
	})
}

func user(namespace string, number int) *v1beta2.RedisUser {
	name := fmt.Sprint("app-", number)
	return &v1beta2.RedisUser{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1beta2.RedisUserSpec{
			Instance: v1beta2.InstanceReference{Kind: v1beta2.KindRedisReplication, Name: "shared"},
			Rules:    []string{"~" + name + ":*", "+@read +@write -@dangerous"},
		},
	}
}

func checkUsersReady(b *testing.B, kube client.Client, namespace string) error {
	var users v1beta2.RedisUserList
	check(b, kube.List(b.Context(), &users, client.InNamespace(namespace)))
	for _, user := range users.Items {
		if err := checkUserReady(user); err != nil {
			return err
		}
	}
	return nil
}

func checkUserReady(user v1beta2.RedisUser) error {
	if user.Status.ObservedGeneration != user.Generation || !meta.IsStatusConditionTrue(user.Status.Conditions, v1beta2.ConditionReady) {
		return fmt.Errorf("%s is not Ready: %v", user.Name, user.Status.Conditions)
	}
	return nil
}

// userVersions returns the resource versions of the users and their Secrets, by name.
func userVersions(b *testing.B, kube client.Client, namespace string) map[string]string {
	versions := map[string]string{}
	for _, kind := range []metav1.TypeMeta{{APIVersion: "v1", Kind: "SecretList"}, {APIVersion: v1beta2.GroupVersion.String(), Kind: "RedisUserList"}} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: kind}
		check(b, kube.List(b.Context(), list, client.InNamespace(namespace)))
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, "app-") {
				versions[item.Name] = item.ResourceVersion
			}
		}
	}
	return versions
}
