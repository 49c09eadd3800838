package rehearse

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// The kinds of condition, by the Gateway API's names. The zero kind holds for every value.
const (
	exact  = "Exact"
	prefix = "PathPrefix"
	regex  = "RegularExpression"
)

// filler stands wherever a match leaves a name open.
const filler = "rehearsal"

// condition tests one part of a request: its path, a header, a query parameter, or a gRPC service or method.
type condition struct{ name, kind, value string }

// accepts takes the widest reading, since some gateways search with a regex and others match it whole.
func (c condition) accepts(value string) bool {
	switch c.kind {
	case exact:
		return value == c.value
	case prefix:
		return strings.HasPrefix(value+"/", strings.TrimSuffix(c.value, "/")+"/")
	case regex:
		re, err := regexp.Compile(c.value)
		return err == nil && re.MatchString(value)
	}
	return true
}

// examples returns values that meet the condition under every reading, the plainest first.
func (c condition) examples() []string {
	switch c.kind {
	case exact:
		return []string{c.value}
	case prefix:
		return []string{c.value, strings.TrimSuffix(c.value, "/") + "/" + filler}
	case regex:
		return regexExamples(c.value)
	}
	return []string{filler}
}

func regexExamples(pattern string) []string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	whole, err := regexp.Compile(`^(?:` + pattern + `)$`)
	if err != nil {
		return nil
	}
	var examples []string
	for variant := range 4 {
		for _, extra := range []int{1, 0} {
			if text := (speller{variant, extra}).spell(tree); whole.MatchString(text) && !slices.Contains(examples, text) {
				examples = append(examples, text)
			}
		}
	}
	return examples
}

// speller writes out one text for a regex. It knows nothing of anchors, so the text must be checked.
type speller struct {
	// variant chooses among alternatives and characters, and extra is how often an optional part appears.
	variant, extra int
}

// plainCharacters are safe in a path, a query and a header.
const plainCharacters = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_~"

func (s speller) spell(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return s.pick([]rune{'a', 'z'})
	case syntax.OpCharClass:
		return s.pick(re.Rune)
	case syntax.OpAlternate:
		return s.spell(re.Sub[s.variant%len(re.Sub)])
	case syntax.OpStar, syntax.OpQuest:
		return strings.Repeat(s.spell(re.Sub[0]), s.extra)
	case syntax.OpRepeat:
		return strings.Repeat(s.spell(re.Sub[0]), max(re.Min, s.extra))
	}
	var text strings.Builder
	for _, part := range re.Sub {
		text.WriteString(s.spell(part))
	}
	return text.String()
}

// pick chooses a character from ranges that are given as pairs of their ends.
func (s speller) pick(ranges []rune) string {
	for _, choices := range []string{plainCharacters, "/.:@+=,;!$&'()*"} {
		within := slices.DeleteFunc([]rune(choices), func(r rune) bool {
			for ends := range slices.Chunk(ranges, 2) {
				if ends[0] <= r && r <= ends[1] {
					return false
				}
			}
			return true
		})
		if len(within) > 0 {
			return string(within[s.variant%len(within)])
		}
	}
	return string(ranges[:min(1, len(ranges))])
}
