package kind

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/files"
)

// CollectLogs implements cluster.Cluster. It reads the node's files, so it works when the API server does not answer.
func (c *Cluster) CollectLogs(ctx context.Context, dir string) error {
	if c.node == nil {
		return nil
	}
	// Each file is a link named POD_NAMESPACE_CONTAINER-ID.log, and a spec's Pods are the spec's to report.
	namespaces := c.namespaces()
	commands := map[string][]string{"node.log": {"journalctl", "--no-pager"}}
	listing, err := c.onNode(ctx, nil, "find", "/var/log/containers", "-name", "*.log")
	failures := []error{err}
	for _, file := range strings.Fields(listing) {
		if parts := strings.Split(path.Base(file), "_"); len(parts) == 3 && slices.Contains(namespaces, parts[1]) {
			commands[path.Base(file)] = []string{"cat", file}
		}
	}
	for name, command := range commands {
		log, err := c.onNode(ctx, nil, command[0], command[1:]...)
		failures = append(failures, err, files.Write(filepath.Join(dir, name), []byte(log)))
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("collect the node's logs: %w", err)
	}
	return nil
}
