package providers

import "context"

// Program is one pinned executable, or one folder of manifests.
type Program struct {
	Name    string
	Version string
	// Image, if it has a Reference, is tried first.
	Image Image
	// Sources are tried next, in order. A program with none is looked for on PATH.
	Sources []Source
	// VersionArgs make the executable print its version, so that a local file can be checked against the cell.
	VersionArgs []string
	// Caveat says how the program differs from what upstream ships, unless it comes from upstream's image.
	Caveat string
	// Package is upstream's system package. A local file that is not part of it gets a caveat.
	Package string
}

// Source is one way to obtain a program.
type Source interface {
	// Origin names the source for results, with a caveat if it is not upstream's own.
	Origin() (name, caveat string)
	// Needs names the command that Install runs, if any.
	Needs() string
	// Install creates dest. Anything else that it needs it may put in scratch.
	Install(ctx context.Context, dest, scratch string) error
}

// Installed is a program that is ready to use.
type Installed struct {
	// Path is the executable, or the folder of manifests.
	Path string
	// Root is set for a program that runs from an image's file tree. Path then lies in that tree.
	Root string
}

// Image is a container image in which upstream ships a program. It is read with no container engine.
type Image struct {
	// Reference is the name and tag that upstream's chart uses.
	Reference string
	// Executable is the program's path in the image.
	Executable string
	// NeedsTree is set for a program that needs other files of the image, such as libraries. It runs with the image as its root.
	NeedsTree bool
}
