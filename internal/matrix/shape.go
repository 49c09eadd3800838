package matrix

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// shape checks a node against the Go type that it will be decoded into, and records its line.
// It respells keys and trims values, so that letter case and stray blanks do not matter.
//
// matrix.schema.json cannot do this job. A schema sees only decoded values, in which 1.10 has become 1.1 and 010 has
// become 8, and which have no lines.
func (c *checker) shape(node *yaml.Node, t reflect.Type, path string) {
	if !c.withinLimits(node, path) {
		return
	}
	if c.lines[path] == 0 {
		c.lines[path] = node.Line
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	wrong := func(wanted string) { c.atLine(node.Line, "%s must be %s", cmp.Or(path, "the file"), wanted) }
	switch {
	case node.Kind == yaml.AliasNode:
		c.shape(node.Alias, t, path)
	case c.tagged(node):
		c.atLine(node.Line, `%s starts with !, which YAML takes for a tag and drops: put the value in quotes, as in "!core"`, cmp.Or(path, "the file"))
	case isNull(node):
		// An empty list or text is as good as none. A switch or a number that was named and left empty is a slip.
		if wanted, needed := scalarKinds[t.Kind()]; needed && t.Kind() != reflect.String && node.Value == "" {
			c.atLine(node.Line, "%s has no value: make it %s", path, wanted)
		}
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		if node.Kind != yaml.MappingNode {
			wrong("a mapping of keys to values")
			return
		}
		c.mapping(node, t, path)
	case t == reflect.TypeFor[ValuesFiles]() && node.Kind == yaml.ScalarNode:
		*node = yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{new(*node)}}
		c.shape(node, t, path)
	case t == reflect.TypeFor[ValuesFiles]() && node.Kind == yaml.MappingNode:
		wrong("a file name or a list of them, each as FILE or CHART=FILE")
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			wrong("a list")
			return
		}
		for i, item := range node.Content {
			if isNull(item) {
				c.atLine(item.Line, "%s has an empty entry: fill it in or remove it", path)
			}
			c.shape(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		node.Value = strings.TrimSpace(node.Value)
		value := reflect.New(t)
		if node.Kind != yaml.ScalarNode || node.Decode(value.Interface()) != nil {
			wrong(scalarKinds[t.Kind()])
		} else if read, differs := misread(node.Value, value.Elem()); differs {
			wrong(fmt.Sprintf("%s, with no leading zero: YAML would read %s as %g", scalarKinds[t.Kind()], node.Value, read))
		}
	}
}

var scalarKinds = map[reflect.Kind]string{
	reflect.Bool: "true or false, unquoted", reflect.Int: "a whole number, unquoted", reflect.Float64: "a number, unquoted",
	reflect.String: "a single value",
}

// misread reports a number that was decoded as another than a person reads: a fraction cut off, or digits taken for octal.
func misread(written string, decoded reflect.Value) (float64, bool) {
	if !decoded.CanInt() && !decoded.CanFloat() {
		return 0, false
	}
	read := decoded.Convert(reflect.TypeFor[float64]()).Float()
	meant, err := strconv.ParseFloat(strings.ReplaceAll(written, "_", ""), 64)
	return read, err == nil && meant != read
}

// tagged reports whether a value starts with a ! that is none of YAML's own tags, such as !!str.
func (c *checker) tagged(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return !slices.Contains(yamlTags, node.Tag)
	}
	// The parser keeps no trace of a lone !, as in "focus: ! core".
	line, column := node.Line-1, node.Column-1
	return node.Kind == yaml.ScalarNode && line < len(c.text) && column < len(c.text[line]) && c.text[line][column] == '!'
}

var yamlTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!binary", "!!seq", "!!map"}

// withinLimits counts a node, and reports whether to look into it.
func (c *checker) withinLimits(node *yaml.Node, path string) bool {
	entries := len(node.Content)
	if node.Kind == yaml.MappingNode {
		entries /= 2
	}
	c.values, c.valueBytes = c.values+1, c.valueBytes+len(node.Value)
	switch {
	case c.full:
		return false
	case c.values > maxValues:
		c.atLine(node.Line, "more than the limit of %d values, counting each alias in full", maxValues)
	case len(node.Value) > maxValueBytes:
		c.atLine(node.Line, "%s is longer than the limit of %d bytes", cmp.Or(path, "the first value"), maxValueBytes)
	case c.valueBytes > maxFileMiB<<20:
		c.atLine(node.Line, "more than the limit of %d MiB of text, counting each alias in full", maxFileMiB)
	case entries > maxEntries:
		c.atLine(node.Line, "%s has %d entries, and the limit is %d", cmp.Or(path, "the file"), entries, maxEntries)
	default:
		return true
	}
	c.full = true
	return false
}

func (c *checker) mapping(node *yaml.Node, t reflect.Type, path string) {
	first := map[string]int{}
	for i := 0; i < len(node.Content) && !c.full; i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.ShortTag() == "!!merge" {
			c.merged(value, t, path)
			continue
		}
		if len(key.Value) > maxValueBytes {
			c.withinLimits(key, "a key of "+cmp.Or(path, "the file"))
			return
		}
		valueType, known := c.key(key, t, path)
		if !known {
			c.withinLimits(key, path)
			continue
		}
		child := strings.TrimPrefix(path+"."+key.Value, ".")
		if line, again := first[key.Value]; again {
			c.atLine(key.Line, "%s is already set on line %d: remove one of the two", child, line)
		}
		first[key.Value], c.lines[child] = key.Line, key.Line
		c.shape(value, valueType, child)
	}
}

// merged checks the value of a << key, which is one mapping or a list of them.
func (c *checker) merged(value *yaml.Node, t reflect.Type, path string) {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		c.shape(source, t, path)
	}
}

// key gives a key its proper spelling and returns the type of its value.
func (c *checker) key(key *yaml.Node, t reflect.Type, path string) (reflect.Type, bool) {
	if key.Value = strings.TrimSpace(key.Value); t.Kind() == reflect.Map {
		// The case of a label's key matters.
		if strings.HasSuffix(path, ".programs") {
			key.Value = strings.ToLower(key.Value)
		}
		return t.Elem(), true
	}
	names := keysOf(t)
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Value) })
	if i < 0 {
		c.atLine(key.Line, "unknown key %.64q in %s: %s", key.Value, cmp.Or(path, "the file"), Suggest(key.Value, names))
		return nil, false
	}
	key.Value = names[i]
	return t.Field(i).Type, true
}

// keysOf returns a key for each field. Those that have none come last.
func keysOf(t reflect.Type) []string {
	var names []string
	for field := range t.Fields() {
		if field.IsExported() && field.Tag.Get("yaml") != "-" {
			names = append(names, field.Tag.Get("yaml"))
		}
	}
	return names
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
