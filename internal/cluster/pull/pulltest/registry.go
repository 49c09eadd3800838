// Package pulltest is a local image registry and chart repository, for tests of whatever pulls.
package pulltest

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
)

// Registry mirrors images at http://ADDRESS. It has its charts at that URL too, and at oci://ADDRESS/charts.
// The first download of each image and chart fails with 503.
type Registry struct {
	// Address is the host and port.
	Address string

	dir    string
	server *http.Server
	failed sync.Map
}

// Start serves at the address, and keeps the chart archives in the folder. Each download is logged to out.
func Start(ctx context.Context, address, dir string, out io.Writer) (*Registry, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	r := &Registry{Address: listener.Addr().String(), dir: dir}
	routes := http.NewServeMux()
	routes.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	routes.Handle("/", http.FileServer(http.Dir(dir)))
	r.server = &http.Server{Handler: r.failingOnce(routes, log.New(out, "", log.Ltime)), ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

// Close stops serving.
func (r *Registry) Close() { _ = r.server.Close() }

func (r *Registry) failingOnce(next http.Handler, logger *log.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		item, _, isBlob := strings.Cut(request.URL.Path, "/blobs/")
		if request.Method == http.MethodGet && (isBlob || strings.HasSuffix(item, ".tgz")) {
			if _, again := r.failed.LoadOrStore(item, true); !again {
				logger.Println("refused", item)
				http.Error(w, "try again", http.StatusServiceUnavailable)
				return
			}
			logger.Println("served", item)
		}
		next.ServeHTTP(w, request)
	})
}

// AddImage serves an image under its repository and tag, whichever registry the reference names.
func (r *Registry) AddImage(ctx context.Context, reference string, image v1.Image) error {
	original, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(r.Address+"/"+original.RepositoryStr()+":"+original.TagStr(), name.Insecure)
	if err != nil {
		return err
	}
	return remote.Write(tag, image, remote.WithContext(ctx))
}

// AddChart packages and publishes a chart with Helm's own code.
func (r *Registry) AddChart(chart *chartv2.Chart) error {
	path, err := chartutil.Save(chart, r.dir)
	if err != nil {
		return err
	}
	archive, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Given credentials, Helm leaves the user's own unread.
	pusher, err := helmregistry.NewClient(helmregistry.ClientOptPlainHTTP(), helmregistry.ClientOptBasicAuth("user", "password"),
		helmregistry.ClientOptCredentialsFile(filepath.Join(r.dir, "none")))
	if err != nil {
		return err
	}
	if _, err := pusher.Push(archive, fmt.Sprintf("%s/charts/%s:%s", r.Address, chart.Name(), chart.Metadata.Version)); err != nil {
		return err
	}
	index, err := repo.IndexDirectory(r.dir, "")
	if err != nil {
		return err
	}
	return index.WriteFile(filepath.Join(r.dir, "index.yaml"), 0o600)
}
