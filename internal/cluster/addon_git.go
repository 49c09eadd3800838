package cluster

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/trueweight/trueweight/internal/process"
)

// GitCommand is the first argument with which this program is started to call ServeGit.
const GitCommand = "git-server"

// ServeGit serves at an address until the program ends.
func ServeGit(address, dir string) error {
	handler, err := gitServer(dir)
	if err != nil {
		return err
	}
	return http.ListenAndServe(address, handler)
}

// gitServer serves repositories from below dir, as target.Access describes. It runs git upload-pack itself, because
// the images that it runs in need not have git http-backend.
func gitServer(dir string) (http.Handler, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, fmt.Errorf("%w: install Git, which the specs of Argo CD and Flux need", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+readyPath, func(http.ResponseWriter, *http.Request) {})
	handle := func(pattern, contentType string, respond func(r *http.Request, repository string) (string, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			name := r.PathValue("repository")
			if !filepath.IsLocal(name) {
				http.Error(w, "that is not the name of a repository", http.StatusBadRequest)
				return
			}
			body, err := respond(r, filepath.Join(dir, "git", name))
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		})
	}
	handle("PUT /{repository}", "text/plain", commit)
	handle("GET /{repository}/info/refs", "application/x-git-upload-pack-advertisement", advertise)
	handle("POST /{repository}/git-upload-pack", "application/x-git-upload-pack-result", uploadPack)
	return mux, nil
}

func git(ctx context.Context, repository string, input io.Reader, args string) (string, error) {
	command := process.Command(ctx, "git", strings.Fields("-c user.name=trueweight -c user.email= "+args)...)
	// Only PATH is kept, which keeps out the user's own settings, such as signing.
	command.Dir, command.Env, command.Stdin = repository, []string{"PATH=" + os.Getenv("PATH")}, input
	output, err := process.Output(command)
	return string(output), err
}

func advertise(r *http.Request, repository string) (string, error) {
	refs, err := git(r.Context(), repository, nil, "upload-pack --stateless-rpc --advertise-refs .")
	return "001e# service=git-upload-pack\n0000" + refs, err
}

func uploadPack(r *http.Request, repository string) (pack string, err error) {
	var wants io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if wants, err = gzip.NewReader(r.Body); err != nil {
			return "", err
		}
	}
	// A shallow clone's first request ends early by design, and git then fails after it has answered.
	if pack, err = git(r.Context(), repository, wants, "upload-pack --stateless-rpc ."); pack != "" {
		return pack, nil
	}
	return "", err
}

// commit makes the request's manifests the only file of a repository, which it creates if need be, and returns the commit's hash.
func commit(r *http.Request, repository string) (output string, err error) {
	content, err := io.ReadAll(r.Body)
	if err == nil {
		err = os.MkdirAll(repository, 0o755)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(repository, "manifests.yaml"), content, 0o644)
	}
	for _, step := range []string{"init --initial-branch=main", "add .", "commit --allow-empty --message=Update", "rev-parse HEAD"} {
		if err == nil {
			output, err = git(r.Context(), repository, nil, step)
		}
	}
	return strings.TrimSpace(output), err
}
