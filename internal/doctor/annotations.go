package doctor

import (
	"fmt"
	"strings"
)

var (
	annotationLevels = map[Severity]string{Error: "error", Warning: "warning", Unchecked: "notice", Note: "notice"}
	escapeMessage    = strings.NewReplacer("%", "%25", "\n", "%0A")
	escapeProperty   = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations are the findings as commands of GitHub Actions, one to a line, for the repository in the given folder.
func (d Diagnosis) Annotations(root string) string {
	var text strings.Builder
	repository := newRepository(root)
	for _, f := range d.Findings {
		place := ""
		if file, line := repository.locate(f); file != "" {
			place = fmt.Sprintf("file=%s,line=%d,", escapeProperty.Replace(file), line)
		}
		fmt.Fprintf(&text, "::%s %stitle=%s::%s\n", annotationLevels[f.Severity], place, f.Code, escapeMessage.Replace(f.message()))
	}
	return text.String()
}

// message is a finding for a page that shows its severity, code and file apart.
func (f Finding) message() string {
	return printable(f.where()) + ": " + strings.Join(f.details("After: "), "\n")
}
