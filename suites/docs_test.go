package suites

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the list in docs/specs.md")

const listHeading = "## The specs\n"

func TestDocsListEverySpec(t *testing.T) {
	const path = "../docs/specs.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	intro, _, _ := strings.Cut(string(page), listHeading)
	want := intro + listHeading + list()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/specs.md is out of date: run go test ./suites -update")
	}
}

func list() string {
	var topics []string
	rows := map[string]string{}
	for _, spec := range All() {
		if !slices.Contains(topics, spec.Topic) {
			topics = append(topics, spec.Topic)
		}
		var notes []string
		for _, label := range spec.Labels {
			notes = append(notes, "label `"+label+"`")
		}
		for _, need := range spec.Needs {
			notes = append(notes, "needs `"+string(need)+"`")
		}
		if spec.Alone || spec.Disturbs {
			notes = append(notes, "alone")
		}
		if spec.Unsafe != "" || spec.Disturbs {
			notes = append(notes, "not shared")
		}
		rows[spec.Topic] += fmt.Sprintf("| `%s` | %s | %s |\n", spec.ID, spec.Title, strings.Join(notes, ", "))
	}
	var out strings.Builder
	for _, topic := range topics {
		fmt.Fprintf(&out, "\n### %s\n\n| ID | Shows | Notes |\n|---|---|---|\n%s", topic, rows[topic])
	}
	return out.String()
}
