package matrix

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The checks that the harness makes of itself. No known issue can excuse one, since that would pass a spec that
// judged nothing.
const (
	// CheckSetup is that the spec's own work on the cluster succeeds.
	CheckSetup = "setup"
	// CheckWorker is that the spec runs to its end, in time.
	CheckWorker = "worker"
	// CheckAssertion is a Gomega assertion that names no check.
	CheckAssertion = "assertion"
	// CheckCoverage is that background requests and watches ran all through every transition.
	CheckCoverage = "coverage"
	// CheckSampleSize is that enough answers come to judge a split.
	CheckSampleSize = "sample-size"
	// CheckKnownIssue is that a declared fault is still there.
	CheckKnownIssue = "known-issue"
	// CheckRequired is that a required cell supports every core spec.
	CheckRequired = "required"
)

// checkSplit is the one check whose failures carry a measured share.
const checkSplit = "split"

var harnessChecks = []string{CheckSetup, CheckWorker, CheckAssertion, CheckCoverage, CheckSampleSize, CheckKnownIssue, CheckRequired}

// Excusable reports whether a known issue may name the check.
func Excusable(check string) bool { return !slices.Contains(harnessChecks, check) }

// KnownIssue declares that one check of some specs fails through no fault of the plugin.
type KnownIssue struct {
	// Exactly one of Spec, Specs and Label names the specs. Label may be a label filter.
	Spec  string   `yaml:"spec" json:"spec"`
	Specs []string `yaml:"specs" json:"specs,omitempty"`
	Label string   `yaml:"label" json:"label,omitempty"`
	Check string   `yaml:"check" json:"check"`
	// Provider, Version and Rollouts narrow the cells that it applies to. Empty means all.
	Provider string `yaml:"provider" json:"-"`
	Version  string `yaml:"version" json:"-"`
	Rollouts string `yaml:"rollouts" json:"-"`
	Reason   string `yaml:"reason" json:"reason"`
	// Intermittent keeps the spec from turning red when it passes.
	Intermittent bool `yaml:"intermittent" json:"intermittent,omitempty"`
	// AtMost is how many of one probe's requests it excuses, so that a known blip hides no outage. 0 is no limit.
	AtMost int `yaml:"atMost" json:"atMost,omitempty"`
	// CanaryPercent bounds the wrong splits that it excuses. Nil is no limit.
	CanaryPercent *Percents `yaml:"canaryPercent" json:"canaryPercent,omitempty"`
}

// Percents is an inclusive range from 0 to 100.
type Percents struct {
	Min float64 `yaml:"min" json:"min"`
	Max float64 `yaml:"max" json:"max"`
}

// Names reports whether the issue is about the spec with this ID and these labels.
func (issue KnownIssue) Names(id string, labels []string) bool {
	if issue.Label == "" {
		return issue.Spec == id || slices.Contains(issue.Specs, id)
	}
	matches, err := parseFilter(issue.Label)
	return err == nil && matches(append([]string{id}, labels...))
}

// Excuses reports whether the issue covers a failure of a check, which may have counted failed requests or measured
// the canary's share, from 0 to 1. A limit is never met by a failure that lacks the figure.
func (issue KnownIssue) Excuses(check string, requests int, share *float64) bool {
	bounds := issue.CanaryPercent
	return issue.Check == check && Excusable(check) &&
		(issue.AtMost == 0 || requests > 0 && requests <= issue.AtMost) &&
		(bounds == nil || share != nil && *share >= bounds.Min/100 && *share <= bounds.Max/100)
}

// Name says which specs and which check the issue is about, as in "mirror/failed-requests".
func (issue KnownIssue) Name() string {
	return issue.Spec + strings.Join(issue.Specs, ",") + issue.Label + "/" + issue.Check
}

// Terms says all else that decides what the issue excuses.
func (issue KnownIssue) Terms() string {
	terms := "declared"
	if issue.Intermittent {
		terms = "intermittent"
	}
	if issue.AtMost > 0 {
		terms += fmt.Sprintf(" for at most %d requests", issue.AtMost)
	}
	if bounds := issue.CanaryPercent; bounds != nil {
		terms += fmt.Sprintf(" for a canary share of %g%% to %g%%", bounds.Min, bounds.Max)
	}
	return terms
}

// size is roughly the bytes that the issue adds to a cell.
func (issue KnownIssue) size() int {
	const fixed = 200
	return fixed + len(issue.Name()) + len(issue.Reason)
}

func (c *checker) knownIssues(m *Matrix) {
	for i := range m.KnownIssues {
		issue, path := &m.KnownIssues[i], fmt.Sprintf("knownIssues[%d]", i)
		issue.Check, issue.Provider = strings.ToLower(issue.Check), strings.ToLower(issue.Provider)
		c.issueSpecs(path, issue)
		if c.present(path+".check", issue.Check) && !Excusable(issue.Check) {
			c.at(path+".check", "%s is a check of the harness itself, which nothing can excuse: remove the entry, and mend the cause", issue.Check)
		}
		c.present(path+".reason", issue.Reason)
		c.issueLimits(path, issue)
		c.issueCells(path, issue, m)
	}
}

func (c *checker) issueSpecs(path string, issue *KnownIssue) {
	issue.Spec = strings.ToLower(issue.Spec)
	for i := range issue.Specs {
		issue.Specs[i] = strings.ToLower(issue.Specs[i])
		c.present(fmt.Sprintf("%s.specs[%d]", path, i), issue.Specs[i])
	}
	c.filter(path+".label", issue.Label)
	switch ways := min(len(issue.Spec), 1) + min(len(issue.Specs), 1) + min(len(issue.Label), 1); {
	case ways == 0:
		c.at(path+".spec", "is missing: give a spec, a list of specs or a label")
	case ways > 1:
		c.at(path, "has more than one of spec, specs and label: keep one")
	}
}

func (c *checker) issueLimits(path string, issue *KnownIssue) {
	if issue.AtMost < 0 {
		c.at(path+".atMost", "%d is not a number of requests: give 1 or more, or remove it for no limit", issue.AtMost)
	}
	bounds, path := issue.CanaryPercent, path+".canaryPercent"
	switch {
	case bounds == nil && c.lines[path] == 0:
	case bounds == nil || c.lines[path+".max"] == 0:
		c.at(path, "needs its bounds, such as {min: 5, max: 15}")
	case issue.Check != checkSplit || issue.AtMost > 0:
		c.at(path, "is only for the check %s, which has no atMost", checkSplit)
	case !inOrder(0, bounds.Min, bounds.Max, 100):
		c.at(path, "min and max must be from 0 to 100, with min not above max")
	}
}

// inOrder is false if any is not a number.
func inOrder(a, b, c, d float64) bool { return a <= b && b <= c && c <= d }

// issueCells lets an issue be for what the matrix does not list, so that a team can cut the lists down and leave the
// issues alone. Such an issue excuses nothing. A name that is nearly a listed one is taken for a slip.
func (c *checker) issueCells(path string, issue *KnownIssue, m *Matrix) {
	if issue.Version != "" && issue.Provider == "" {
		c.at(path+".version", "is a provider's version: name the provider too")
		return
	}
	if unknown, ok := errors.AsType[*unknownError](m.unlisted(*issue)); ok && unknown.slip() {
		c.reference(path, unknown)
	}
}

// unlisted says which of an issue's provider and versions the matrix does not list.
func (m *Matrix) unlisted(issue KnownIssue) error {
	if _, err := m.pickRollouts(issue.Rollouts); err != nil {
		return err
	}
	provider, err := m.pickProvider(issue.Provider)
	if err == nil && !Matches(issue.Version, Latest) {
		_, err = provider.pickRelease(issue.Version)
	}
	return err
}

// Warnings names the known issues that are valid but excuse any split at all, or apply to nothing that is listed.
func (m *Matrix) Warnings() error {
	c := &checker{source: m.source}
	for i, issue := range m.KnownIssues {
		if unknown, ok := errors.AsType[*unknownError](m.unlisted(issue)); ok {
			c.at(fmt.Sprintf("knownIssues[%d]", i), "note: it applies to no cell, since the %s %s is not listed", unknown.what, unknown.typed)
		} else if issue.Check == checkSplit && issue.CanaryPercent == nil {
			c.at(fmt.Sprintf("knownIssues[%d]", i), "warning: it excuses any split, even 100%%: bound it with canaryPercent")
		}
	}
	return c.err()
}
