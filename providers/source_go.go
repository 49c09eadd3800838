package providers

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"golang.org/x/mod/modfile"

	"github.com/trueweight/trueweight/internal/process"
)

// GoBuild builds a program from its Go module, which the go command verifies against the checksum database.
type GoBuild struct{ Module, Version, Package string }

// Origin implements Source.
func (GoBuild) Origin() (string, string) { return "build of its Go module", "" }

// Needs implements Source.
func (GoBuild) Needs() string { return "go" }

// Install implements Source.
func (b GoBuild) Install(ctx context.Context, dest, scratch string) error {
	module, err := downloadModule(ctx, scratch, b.Module, b.Version)
	if err != nil {
		return err
	}
	theirs, err := os.ReadFile(module.GoMod)
	if err != nil {
		return err
	}
	ours, err := b.modFile(theirs)
	if err != nil {
		return fmt.Errorf("read the go.mod of %s: %w", b.Module, err)
	}
	if err := os.WriteFile(filepath.Join(scratch, "go.mod"), ours, 0o644); err != nil {
		return err
	}
	// Leaving out debug information saves about a tenth of a build that takes minutes.
	return process.Run(goCommand(ctx, scratch, "build", "-mod=mod", "-buildvcs=false", "-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", dest, b.Package))
}

// modFile repeats the module's replace lines, which count only in a main module.
// Those that point at a folder of its repository are left to the versions that it requires.
func (b GoBuild) modFile(theirs []byte) ([]byte, error) {
	parsed, err := modfile.Parse("go.mod", theirs, nil)
	if err != nil {
		return nil, err
	}
	ours := fmt.Appendf(nil, "module build\nrequire %s %s\n", b.Module, b.Version)
	if parsed.Go != nil {
		ours = fmt.Appendf(ours, "go %s\n", parsed.Go.Version)
	}
	for _, r := range parsed.Replace {
		if r.New.Version != "" {
			ours = fmt.Appendf(ours, "replace %s %s => %s %s\n", r.Old.Path, r.Old.Version, r.New.Path, r.New.Version)
		}
	}
	return ours, nil
}

// ModuleFolder takes one folder of manifests from a Go module.
type ModuleFolder struct{ Module, Version, Folder string }

// Origin implements Source.
func (ModuleFolder) Origin() (string, string) { return "Go module", "" }

// Needs implements Source.
func (ModuleFolder) Needs() string { return "go" }

// Install implements Source.
func (m ModuleFolder) Install(ctx context.Context, dest, scratch string) error {
	module, err := downloadModule(ctx, scratch, m.Module, m.Version)
	if err != nil {
		return err
	}
	archive, err := zip.OpenReader(module.Zip)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	folder, err := fs.Sub(archive, path.Join(m.Module+"@"+m.Version, m.Folder))
	if err != nil {
		return err
	}
	return os.CopyFS(dest, folder)
}

type module struct{ GoMod, Zip, Sum, Error string }

func downloadModule(ctx context.Context, dir, name, version string) (module, error) {
	// The go command also fails when a module asks for a newer Go, after it has fetched and verified the files.
	output, runErr := process.Output(goCommand(ctx, dir, "mod", "download", "-json", name+"@"+version))
	var m module
	if err := json.Unmarshal(output, &m); err != nil {
		return module{}, fmt.Errorf("download %s@%s: %w", name, version, runErr)
	}
	if m.Sum == "" {
		return module{}, fmt.Errorf("download %s@%s: %s", name, version, m.Error)
	}
	return m, nil
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := process.Command(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS=", "GOARCH=")
	return cmd
}
