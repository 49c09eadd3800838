package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/trueweight/trueweight/internal/binfmt"
)

// BackendImageName names an image that is loaded into nodes. No registry is ever asked for it but the node's own loopback.
const BackendImageName = "localhost/trueweight-backend:local"

const (
	entryPoint = "trueweight"
	// The user is a number, so that the kubelet can tell that it is not root.
	user = "65532:65532"
)

// BackendImage is the test backend's container image, which holds the harness and nothing else. It needs no container engine.
type BackendImage struct {
	tag   name.Tag
	image v1.Image
}

// NewBackendImage makes the image of a static Linux build of the harness. The same binary always gives the same image.
func NewBackendImage(reference, binary, arch string) (*BackendImage, error) {
	tag, err := name.NewTag(reference)
	if err != nil {
		return nil, fmt.Errorf("%q is not an image name such as registry.example.com/team/backend:v1: %w", reference, err)
	}
	if err := binfmt.Check(binary, arch); err != nil {
		return nil, err
	}
	layer, err := programLayer(binary)
	if err != nil {
		return nil, fmt.Errorf("pack %s: %w", binary, err)
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + entryPoint}, User: user},
	})
	if err == nil {
		image, err = mutate.AppendLayers(image, layer)
	}
	if err != nil {
		return nil, fmt.Errorf("assemble the backend image: %w", err)
	}
	return &BackendImage{tag: tag, image: image}, nil
}

func programLayer(binary string) (v1.Layer, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.WriteHeader(&tar.Header{Name: entryPoint, Mode: 0o755, Size: int64(len(program))}); err != nil {
		return nil, err
	}
	_, err = archive.Write(program)
	if err := errors.Join(err, archive.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.BestSpeed), tarball.WithCompressedCaching)
}

// Archive returns the image in the format that `docker load` and `kind load image-archive` read.
func (b *BackendImage) Archive() ([]byte, error) {
	var archive bytes.Buffer
	if err := tarball.Write(b.tag, b.image, &archive); err != nil {
		return nil, fmt.Errorf("archive the backend image: %w", err)
	}
	return archive.Bytes(), nil
}

// Push sends the image to its registry, with the user's `docker login`.
func (b *BackendImage) Push(ctx context.Context) error {
	if err := remote.Write(b.tag, b.image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", b.tag, err)
	}
	return nil
}

// ImageVersion returns the tag of any image name, which may also have a digest.
func ImageVersion(reference string) string {
	tagged, _, _ := strings.Cut(reference, "@")
	tag, err := name.NewTag(tagged)
	if err != nil {
		return reference
	}
	return tag.TagStr()
}
