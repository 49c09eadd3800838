package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/progress"
)

const (
	plugin        = "gatewayapi-plugin"
	harness       = "trueweight"
	imageFile     = "gatewayapi-plugin-image.tar"
	checksumsFile = "checksums.txt"
)

// Dist is one `make dist`.
type Dist struct {
	// Source is the checkout, and Out the directory that receives the assets.
	Source, Out string
	Platforms   []Platform
	// Base is what the image is built on: see Bases.
	Base string
	// Compile builds cmd/PROGRAM. It is GoBuild outside tests.
	Compile func(ctx context.Context, source, program string, p Platform, out string) error
	Log     *progress.Log
}

// GoBuild compiles a program. The plugin gets the flags of `make plugin`, and so the same SHA-256.
func GoBuild(ctx context.Context, source, program string, p Platform, out string) error {
	flags := []string{"-ldflags=-s -w"}
	if program == plugin {
		version, err := exec.CommandContext(ctx, "sh", filepath.Join(source, "hack", "plugin-version")).Output()
		if err != nil {
			return fmt.Errorf("find the plugin's version: %w", err)
		}
		flags = []string{"-buildvcs=false", "-ldflags=-s -w -X main.version=" + strings.TrimSpace(string(version))}
	}
	cmd := process.Command(ctx, "go", slices.Concat([]string{"build", "-trimpath", "-o", out}, flags, []string{"./cmd/" + program})...)
	cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.OS, "GOARCH="+p.Arch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", p.asset(program), err, output)
	}
	return nil
}

// Make builds every asset, and touches Out only once all are built.
func (d Dist) Make(ctx context.Context) error {
	// The base comes first, so that a wrong one fails before the minutes of compiling.
	bases, err := Bases(ctx, d.Base, d.Platforms)
	if err != nil {
		return err
	}
	stage, err := os.MkdirTemp("", "trueweight-dist-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stage) }()

	assets := map[string][]byte{}
	for _, p := range d.Platforms {
		if assets[p.asset(plugin)], err = d.binary(ctx, stage, plugin, p); err != nil {
			return err
		}
		if p.OS == "windows" {
			continue
		}
		if assets[p.asset(harness)+".tar.gz"], err = d.pack(ctx, stage, p); err != nil {
			return err
		}
	}
	if len(bases) > 0 {
		d.Log.Printf("building %s", imageFile)
		if assets[imageFile], err = imageArchive(filepath.Join(stage, "image"), bases, assets); err != nil {
			return fmt.Errorf("build the image: %w", err)
		}
	}
	return d.deliver(assets)
}

// binary builds a program once, and checks it.
func (d Dist) binary(ctx context.Context, stage, program string, p Platform) ([]byte, error) {
	path := filepath.Join(stage, p.asset(program))
	if _, missing := os.Stat(path); missing != nil {
		if err := d.Log.During("building "+p.asset(program), func() error { return d.Compile(ctx, d.Source, program, p, path) }); err != nil {
			return nil, err
		}
	}
	if err := p.check(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (d Dist) pack(ctx context.Context, stage string, p Platform) ([]byte, error) {
	folder := p.asset(harness) + "/"
	var members []member
	for _, program := range []string{harness, plugin} {
		builds := map[string]Platform{program: p}
		// kind's nodes run Linux, whatever the host runs.
		if linux := (Platform{"linux", p.Arch}); p != linux {
			builds[linux.asset(program)] = linux
		}
		for name, platform := range builds {
			content, err := d.binary(ctx, stage, program, platform)
			if err != nil {
				return nil, err
			}
			members = append(members, file(folder+name, 0o755, content))
		}
	}
	licence, err := os.ReadFile(filepath.Join(d.Source, "LICENSE"))
	if err != nil {
		return nil, err
	}
	return gzipped(append(members, file(folder+"LICENSE", 0o644, licence)))
}

// deliver replaces the assets of an earlier build, which its checksums name, and leaves other files alone.
func (d Dist) deliver(assets map[string][]byte) error {
	checksums := filepath.Join(d.Out, checksumsFile)
	earlier, _ := os.ReadFile(checksums)
	for line := range strings.Lines(string(earlier)) {
		if _, name, ok := strings.Cut(strings.TrimSpace(line), "  "); ok && filepath.Base(name) == name {
			if err := os.Remove(filepath.Join(d.Out, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		path := filepath.Join(d.Out, name)
		err := files.Write(path, assets[name])
		if err == nil && !strings.Contains(name, ".tar") {
			err = os.Chmod(path, 0o755)
		}
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(assets[name]), name)
		d.Log.Printf("wrote %s", path)
	}
	return files.Write(checksums, sums)
}
