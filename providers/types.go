package providers

import (
	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
)

// What matrix.yaml says.
type (
	// Cell is one combination of versions: the gateway's Release, GatewayAPI and its Channel, Rollouts and Kubernetes.
	Cell = matrix.Cell
	// GatewayRelease is one Version of a gateway, with the Charts that install it on kind, the versions of the
	// Programs that run it on the embedded cluster, and the CRDs that it Needs.
	GatewayRelease = matrix.Release
	// Chart is a Helm chart, by Repo, Name and Version.
	Chart = matrix.Chart
	// Needs names the GatewayAPI versions and the Channel that a release can start on, and the Reason.
	Needs = matrix.Needs
	// Range is the minor versions from Min to Max.
	Range = matrix.Range
	// Channel is a Gateway API release channel.
	Channel = matrix.Channel
)

// The Gateway API release channels.
const (
	Standard     = matrix.Standard
	Experimental = matrix.Experimental
)

// AtLeast reports whether a version is the given minor version, such as 1.5, or later.
func AtLeast(version, minor string) bool { return matrix.AtLeast(version, minor) }

// What the embedded cluster runs.
type (
	// Program is an executable or a folder of manifests, by Name and Version. Its Image is tried first, and then its
	// Sources in order; with none it is looked for on PATH. VersionArgs make it print its version.
	Program = programs.Program
	// Image is the Reference of the makers' container image, the Executable in it, and whether that NeedsTree, the image's other files.
	Image = programs.Image
	// Source is a way to obtain a program: one of the four below, or your own.
	Source = programs.Source
	// Download is a release's URL, the URL of its Checksums, and the Member to take if it is an archive.
	Download = programs.Download
	// Conda is a Binary in a Package of conda-forge.
	Conda = programs.Conda
	// GoBuild is a Package to build from a Go Module.
	GoBuild = programs.GoBuild
	// ModuleFolder is a Folder of manifests in a Go Module.
	ModuleFolder = programs.ModuleFolder
	// Installed is a program that is ready at its Path.
	Installed = programs.Installed
	// Process says how to start a program, for what Host.Run cannot do.
	Process = process.Spec
	// Client is a controller-runtime client that can also apply manifests.
	Client = kube.Client
)
