// Package version names the release that a program belongs to.
package version

// Version is set by the linker, in hack/build.sh and hack/dist.sh.
var Version = "dev"
