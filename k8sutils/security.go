package k8sutils

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// defaultID is the user and group of the Opstree images, so volumes written by them stay readable. Stock images would
// run as root.
const defaultID int64 = 1000

// podSecurityContext fills what the user left open with the restricted Pod Security profile.
func (s PodSet) podSecurityContext() *corev1.PodSecurityContext {
	if s.Adopted() { // Its files belong to whichever user its image runs as.
		return s.PodSecurityContext
	}
	context := cmp.Or(s.PodSecurityContext, &corev1.PodSecurityContext{}).DeepCopy()
	context.SeccompProfile = cmp.Or(context.SeccompProfile, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault})
	if !s.AssignsIDs {
		context.RunAsUser = cmp.Or(context.RunAsUser, ptr.To(defaultID))
		context.RunAsGroup = cmp.Or(context.RunAsGroup, ptr.To(defaultID))
		context.FSGroup = cmp.Or(context.FSGroup, ptr.To(defaultID))
	}
	// Walking a large volume at each start would add to every outage.
	context.FSGroupChangePolicy = cmp.Or(context.FSGroupChangePolicy, ptr.To(corev1.FSGroupChangeOnRootMismatch))
	return context
}

// containerSecurityContext does the same for a container, unless the user has asked for more rights than that.
func (s PodSet) containerSecurityContext(given *corev1.SecurityContext) *corev1.SecurityContext {
	if s.Adopted() {
		return given
	}
	context := cmp.Or(given, &corev1.SecurityContext{}).DeepCopy()
	pod := s.podSecurityContext()
	root := ptr.Deref(cmp.Or(context.RunAsUser, pod.RunAsUser), defaultID) == 0
	if root || ptr.Deref(context.Privileged, false) {
		return given
	}
	context.RunAsNonRoot = cmp.Or(context.RunAsNonRoot, pod.RunAsNonRoot, ptr.To(true))
	if context.Capabilities == nil || len(context.Capabilities.Add) == 0 {
		context.AllowPrivilegeEscalation = cmp.Or(context.AllowPrivilegeEscalation, ptr.To(false))
	}
	context.Capabilities = cmp.Or(context.Capabilities, &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}})
	return context
}
