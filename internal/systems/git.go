package systems

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/trueweight/trueweight/suites/framework/target"
)

// serveGit serves repositories from below dir until the process ends, as target.Access describes.
func serveGit(dir string, port int) (target.Access, error) {
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return target.Access{}, fmt.Errorf("serve Git: %w", err)
	}
	handler, err := gitServer(filepath.Join(dir, "git"))
	if err != nil {
		return target.Access{}, err
	}
	go func() { _ = http.Serve(listener, handler) }()
	return target.Access{URL: "http://" + listener.Addr().String()}, nil
}

func gitServer(root string) (http.Handler, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("%w: install Git, which the specs of Argo CD and Flux need", err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	mux.HandleFunc("PUT /{repository}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("repository")
		if !filepath.IsLocal(name) {
			http.Error(w, "that is not the name of a repository", http.StatusBadRequest)
			return
		}
		revision, err := commit(r.Context(), filepath.Join(root, name), r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, revision)
	})
	return mux, nil
}

// commit makes the manifests the only file of a repository, which it creates if need be, and returns the commit's hash.
func commit(ctx context.Context, dir string, manifests io.Reader) (string, error) {
	content, err := io.ReadAll(manifests)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "manifests.yaml"), content, 0o644)
	}
	if err != nil {
		return "", err
	}
	var output []byte
	for _, step := range []string{"init --initial-branch=main", "add .", "commit --allow-empty --message=Update", "rev-parse HEAD"} {
		command := exec.CommandContext(ctx, "git", append([]string{"-c", "user.name=trueweight", "-c", "user.email="}, strings.Fields(step)...)...)
		// The empty environment keeps out the user's own settings, such as signing.
		command.Dir, command.Env = dir, []string{}
		if output, err = command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("git %s: %w: %s", step, err, output)
		}
	}
	return strings.TrimSpace(string(output)), nil
}
