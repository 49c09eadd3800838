package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/trueweight/trueweight/internal/download"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
)

// fromImage returns the program from its image, which is pulled unless it is cached. It returns errAbsent if no pull is allowed.
func (s *Store) fromImage(ctx context.Context, p providers.Program) (Installed, error) {
	original, err := name.NewTag(p.Image.Reference)
	if err != nil {
		return Installed{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, download.Timeout)
	defer cancel()
	tag, options, err := s.Mirror.Locate(ctx, original)
	if err != nil {
		return Installed{}, err
	}
	// What one registry gave under a name says nothing of what another has.
	entry := s.entry(filepath.Join("images", strings.ReplaceAll(tag.RegistryStr(), ":", "_"), tag.RepositoryStr()), tag.TagStr(), "root")
	tree, err := s.lookUp(entry)
	if isAbsent(err) && (s.Mirror != "" || !s.SkipMakers) {
		err = s.Log.During(fmt.Sprintf("pulling %s for %s (later runs reuse it)", tag, p.Name), func() (err error) {
			tree, err = entry.fill(ctx, func(dest, _ string) (component result.Component, err error) {
				digest, err := pullTree(ctx, tag, options, dest, p.Image.Executable)
				return result.Component{Source: fmt.Sprintf("image %s@%s", p.Image.Reference, digest)}, err
			})
			return err
		})
	}
	if err != nil {
		return Installed{}, err
	}

	installed := Installed{Path: filepath.Join(tree.Path, p.Image.Executable), Component: tree.Component}
	installed.Name, installed.Version = p.Name, tag.TagStr()
	if p.Image.NeedsTree {
		installed.Root, installed.Path = tree.Path, p.Image.Executable
	}
	if s.Mirror != "" {
		installed.Caveat = MirrorCaveat
	}
	return installed, nil
}

// MirrorCaveat is that of a component whose image may be another than upstream has under that name.
const MirrorCaveat = "its image came from a registry mirror"

// pullTree makes dest the file tree of this machine's variant of an image, and returns the digest that the tag stood for.
func pullTree(ctx context.Context, tag name.Tag, options []remote.Option, dest, executable string) (digest v1.Hash, err error) {
	platform := v1.Platform{OS: "linux", Architecture: runtime.GOARCH}
	err = download.Retry(ctx, download.Transient, func() error {
		described, err := remote.Get(tag, append(options, remote.WithPlatform(platform))...)
		if err != nil {
			return err
		}
		digest = described.Digest
		image, err := described.Image()
		if err != nil {
			return err
		}
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		if config.Architecture != platform.Architecture {
			return fmt.Errorf("it is for %s, not %s", config.Architecture, platform.Architecture)
		}
		if err := os.RemoveAll(dest); err != nil {
			return err
		}
		tree := mutate.Extract(image)
		defer func() { _ = tree.Close() }()
		return unpack(tree, dest)
	})
	if err != nil {
		return digest, err
	}
	if info, err := os.Stat(filepath.Join(dest, executable)); err != nil || !info.Mode().IsRegular() {
		return digest, fmt.Errorf("it has no file %s", executable)
	}
	return digest, addEngineFiles(dest)
}

// addEngineFiles writes those that a container engine would supply. Kong does not start without them.
func addEngineFiles(tree string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	err = root.MkdirAll("etc", 0o755)
	for name, content := range map[string]string{"etc/hosts": "127.0.0.1 localhost\n", "etc/resolv.conf": "nameserver 127.0.0.1\n"} {
		err = errors.Join(err, root.RemoveAll(name), root.WriteFile(name, []byte(content), 0o644))
	}
	return err
}
