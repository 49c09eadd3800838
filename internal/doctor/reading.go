package doctor

import (
	"fmt"

	"github.com/trueweight/trueweight/internal/manifest"
)

// ExamineInput is ExamineFiles, with the findings of the reading itself: what was skipped, and keys that are written twice.
func ExamineInput(input manifest.Input, options Options) Diagnosis {
	d := ExamineFiles(input.Objects, options)
	add := func(severity Severity, code, object, source, problem, remedy string) {
		d.Findings = append(d.Findings, Finding{Severity: severity, Code: code, Object: object, Source: source, Problem: problem, Remedy: remedy, pattern: problem})
	}
	for _, s := range input.Skipped {
		add(Unchecked, "not-a-manifest", "File "+s.File, s.Source, s.Reason, "correct it if it should be applied; otherwise leave it out, or suppress this")
	}
	templates := map[string]string{}
	for _, key := range input.Duplicates {
		templates[key.Source] = key.Object.Template
		add(Warning, "duplicate-key", key.Object.String(), key.Source,
			fmt.Sprintf("it has %s twice, and only the last counts", key.Path), "keep one, with all that you mean it to say")
	}
	for _, o := range input.Objects {
		templates[o.Source] = o.Template
		if options.Rollout == "" && options.Namespace != "" && o.GetNamespace() != options.Namespace && o.GroupKind() == manifest.Rollout && o.MeansThePlugin() {
			add(Unchecked, "rollout-skipped", o.String(), o.Source, "it was not examined, since --namespace is "+options.Namespace,
				"run doctor with its namespace too, or with no --namespace")
		}
	}
	for i, f := range d.Findings {
		d.Findings[i].Template = templates[f.Source]
	}
	return d.sorted()
}
