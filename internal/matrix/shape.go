package matrix

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// shape checks a node against the Go type that it will be decoded into, and records its line.
// It respells keys and trims values, so that letter case and stray blanks do not matter.
func (c *checker) shape(node *yaml.Node, t reflect.Type, path string) {
	if c.values++; c.values > maxValues {
		if c.values == maxValues+1 {
			c.atLine(node.Line, "more than the limit of %d values, counting each alias in full", maxValues)
		}
		return
	}
	if c.lines[path] == 0 {
		c.lines[path] = node.Line
	}
	wrong := func(wanted string) { c.atLine(node.Line, "%s must be %s", cmp.Or(path, "the file"), wanted) }
	switch {
	case node.Kind == yaml.AliasNode:
		c.shape(node.Alias, t, path)
	case isNull(node):
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		if node.Kind != yaml.MappingNode {
			wrong("a mapping of keys to values")
			return
		}
		c.mapping(node, t, path)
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
		if node.Kind != yaml.ScalarNode || node.Decode(reflect.New(t).Interface()) != nil {
			wrong(map[reflect.Kind]string{reflect.Bool: "true or false, unquoted", reflect.Int: "a whole number, unquoted", reflect.String: "a single value"}[t.Kind()])
		}
	}
}

func (c *checker) mapping(node *yaml.Node, t reflect.Type, path string) {
	first := map[string]int{}
	for i := 0; i < len(node.Content) && c.values <= maxValues; i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.ShortTag() == "!!merge" {
			c.merged(value, t, path)
			continue
		}
		valueType, known := c.key(key, t, path)
		if !known {
			c.values++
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
	key.Value = strings.ToLower(strings.TrimSpace(key.Value))
	if t.Kind() == reflect.Map {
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

func keysOf(t reflect.Type) []string {
	names := make([]string, t.NumField())
	for i := range names {
		names[i] = t.Field(i).Tag.Get("yaml")
	}
	return names
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
