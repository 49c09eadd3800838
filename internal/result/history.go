package result

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/internal/download"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
)

const (
	// HistoryBranch is the branch of a Git repository that Keep writes.
	HistoryBranch = "trueweight-results"
	// keptPerCell is how many attempts of a cell stay at the branch's tip, besides all that did not simply pass.
	keptPerCell = 14
)

// Keep commits results to a repository's HistoryBranch, and returns the other attempts that are there.
// With no repository it keeps nothing.
func Keep(ctx context.Context, repository string, results []*Result) (earlier []*Result, err error) {
	if repository == "" {
		return nil, nil
	}
	// A nightly and a release may push at the same moment.
	for range 3 {
		if earlier, err = keep(ctx, repository, results); !errors.Is(err, errPush) {
			break
		}
	}
	if err == nil {
		return earlier, nil
	}
	cause := strings.ReplaceAll(err.Error(), repository, download.WithoutLogin(repository))
	return nil, exit.With(exit.CannotRun, fmt.Errorf("keep the results in the branch %s: %s", HistoryBranch, cause))
}

var errPush = errors.New("it takes the right to push")

func keep(ctx context.Context, repository string, results []*Result) ([]*Result, error) {
	dir, err := os.MkdirTemp("", "trueweight-history-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// Git runs here, so that a repository can be a relative path, and in our process group, so that it can ask for a password.
	git := func(args ...string) *exec.Cmd {
		own := []string{"--git-dir", filepath.Join(dir, ".git"), "--work-tree", dir, "-c", "user.name=trueweight", "-c", "user.email=", "-c", "commit.gpgsign=false"}
		return exec.CommandContext(ctx, "git", append(own, args...)...)
	}
	const ref = "refs/heads/" + HistoryBranch
	if err := process.Run(git("init", "--quiet")); err != nil {
		return nil, err
	}
	found, err := process.Output(git("ls-remote", "--", repository, ref))
	if len(found) > 0 {
		err = errors.Join(process.Run(git("fetch", "--depth=1", "--", repository, ref)), process.Run(git("checkout", "--quiet", "FETCH_HEAD")))
	}
	if err != nil {
		return nil, err
	}
	earlier, err := store(dir, results)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(process.Run(git("add", "--all")), process.Run(git("commit", "--allow-empty", "--message", fmt.Sprintf("Keep %d results", len(results))))); err != nil {
		return nil, err
	}
	if err := process.Run(git("push", "--", repository, "HEAD:"+ref)); err != nil {
		return nil, fmt.Errorf("%w: %w", errPush, err)
	}
	return earlier, nil
}

// store adds results to a checkout of the branch, and returns the others in it. Old passes leave it, and stay in Git's history.
func store(dir string, results []*Result) (earlier []*Result, err error) {
	place := func(r *Result) string { return filepath.Join(url.PathEscape(r.Cell.ID()), r.Attempt(), FileName) }
	added := map[string]bool{}
	for _, r := range results {
		if added[place(r)] = true; err == nil {
			err = Write(filepath.Join(dir, place(r)), r)
		}
	}
	all, readErr := ReadAll(dir)
	if err = errors.Join(err, readErr); err != nil {
		return nil, err
	}
	// A known issue becomes a failure once the matrix no longer covers it.
	newer, strictest := map[string]int{}, matrix.Cell{Required: true}
	for _, r := range slices.SortedStableFunc(slices.Values(all), func(a, b *Result) int { return b.Started.Compare(a.Started) }) {
		if newer[r.Cell.ID()]++; newer[r.Cell.ID()] > keptPerCell && fault(strictest, r) == "" {
			err = errors.Join(err, os.Remove(r.Path))
		} else if !added[place(r)] {
			r.Path, earlier = HistoryBranch+":"+place(r), append(earlier, r)
		}
	}
	return earlier, err
}
