package doctor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/trueweight/trueweight/internal/matrix"
)

// Suppressions are the findings that a team has accepted.
type Suppressions []suppression

type suppression struct {
	subject
	reason, file string
	line         int
}

type subject struct{ code, object string }

const (
	suppressionsLimitMiB = 1
	suppressionForm      = "write each as `- {code: weights-declared, object: HTTPRoute shop/checkout, reason: WHY}`"
)

// ReadSuppressions reads a YAML list whose entries have a code, an object and a reason.
func ReadSuppressions(file string, from io.Reader) (Suppressions, error) {
	text, err := io.ReadAll(io.LimitReader(from, suppressionsLimitMiB<<20+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(text) > suppressionsLimitMiB<<20 {
		return nil, fmt.Errorf("%s: it is larger than the limit of %d MiB for suppressions", file, suppressionsLimitMiB)
	}
	var all Suppressions
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var entries []yaml.Node
		err := decoder.Decode(&entries)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if _, wrongShape := errors.AsType[*yaml.TypeError](err); wrongShape {
			err = errors.New("not a list of suppressions")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w: %s", file, err, suppressionForm)
		}
		for _, entry := range entries {
			s := suppression{file: file, line: entry.Line}
			if err := s.fill(&entry); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, s.line, err)
			}
			all = append(all, s)
		}
	}
}

func (s *suppression) fill(entry *yaml.Node) error {
	var fields map[string]string
	if entry.Decode(&fields) != nil {
		return errors.New("not a suppression, with each key once: " + suppressionForm)
	}
	s.code, s.object, s.reason = strings.TrimSpace(fields["code"]), strings.TrimSpace(fields["object"]), strings.TrimSpace(fields["reason"])
	for key := range fields {
		if keys := []string{"code", "object", "reason"}; !slices.Contains(keys, key) {
			return fmt.Errorf("a suppression has no key %.64q: %s", key, matrix.Suggest(key, keys))
		}
	}
	switch {
	case s.code == "" || s.object == "":
		return errors.New("a suppression needs a code and an object, as doctor prints them: " + suppressionForm)
	case !slices.Contains(codes, s.code):
		return fmt.Errorf("no finding has the code %.64q: %s", s.code, matrix.Suggest(s.code, codes))
	case s.reason == "":
		return errors.New("a suppression needs a reason: say why this finding is acceptable")
	default:
		return nil
	}
}

// Suppress makes notes of the accepted findings, so that they fail nothing but can still be seen. A suppression that matches none is a note too.
func (d Diagnosis) Suppress(suppressions Suppressions) Diagnosis {
	reasons, used := map[subject]string{}, map[subject]bool{}
	for _, s := range suppressions {
		reasons[s.subject] = cmp.Or(reasons[s.subject], s.reason)
	}
	d.Findings = slices.Clone(d.Findings)
	for i, f := range d.Findings {
		if about := (subject{f.Code, f.Object}); reasons[about] != "" {
			f.Severity, f.Suppressed, f.pattern = Note, reasons[about], f.pattern+"\n"+reasons[about]
			d.Findings[i], used[about] = f, true
		}
	}
	for _, s := range suppressions {
		if !used[s.subject] {
			problem := "it has no finding with the code " + s.code
			d.Findings = append(d.Findings, Finding{
				Severity: Note, Code: "suppression-unused", Object: s.object, Source: fmt.Sprintf("%s:%d", s.file, s.line),
				Problem: problem, Remedy: "remove the suppression, or write its object as doctor prints it", pattern: problem,
			})
		}
	}
	return d.sorted()
}

func (d Diagnosis) suppressed() (n int) {
	for _, f := range d.Findings {
		if f.Suppressed != "" {
			n++
		}
	}
	return n
}
