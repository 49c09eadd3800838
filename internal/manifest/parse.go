package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// document is one YAML document of a file.
type document struct {
	file string
	// offset is the number of lines before it.
	offset int
	text   []byte
}

var (
	// separator matches the start of a document, with any directives before it.
	separator = regexp.MustCompile(`(?m)^(%.*\n)*---(\s|$)`)
	newline   = []byte("\n")
)

func parse(file string, data []byte) (Objects, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var objects Objects
	start, offset := 0, 0
	for _, next := range append(separator.FindAllIndex(data, -1), []int{len(data)}) {
		d := document{file, offset, data[start:next[0]]}
		found, err := d.objects()
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
		start, offset = next[0], offset+bytes.Count(d.text, newline)
	}
	return objects, nil
}

// objects parses the text twice: with kubectl's parser for the values, and with one that keeps positions.
func (d document) objects() (Objects, error) {
	var (
		value any
		root  yamlnode.Node
	)
	data, err := yaml.YAMLToJSON(d.text)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err == nil && value != nil {
		err = onlyDocument(d.text, &root)
	}
	if err != nil {
		return nil, d.explain(err)
	}
	if len(root.Content) == 0 {
		return nil, nil
	}
	return d.unpack(value, root.Content[0])
}

// onlyDocument refuses text after the document's end, which kubectl's parser would drop without a word.
func onlyDocument(text []byte, into *yamlnode.Node) error {
	decoder := yamlnode.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if err := decoder.Decode(new(yamlnode.Node)); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errors.New("a line ends in a carriage return alone: save the file with LF or CRLF"))
	}
	return nil
}

var lineInError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// explain gives a parser's error its place in the file.
func (d document) explain(err error) error {
	line, problem := 1, err.Error()
	if match := lineInError.FindStringSubmatch(problem); match != nil {
		line, _ = strconv.Atoi(match[1])
		problem = problem[len(match[0]):]
	}
	if bytes.Contains(d.text, []byte("{{")) {
		problem += ". If this is a template, pipe the output of `helm template` to -f -"
	}
	return fmt.Errorf("%s: not valid YAML: %s", d.place(max(line, 1)), problem)
}

func (d document) place(line int) string { return fmt.Sprintf("%s:%d", d.file, d.offset+line) }

// unpack returns the object that a value is, or those that it lists.
func (d document) unpack(value any, node *yamlnode.Node) (Objects, error) {
	if items, ok := value.([]any); ok {
		return d.unpackEach(items, node)
	}
	fields, _ := value.(map[string]any)
	o := Object{&unstructured.Unstructured{Object: fields}, d.place(node.Line)}
	if kinds := valuesOf(node, "kind"); len(kinds) > 1 {
		return nil, fmt.Errorf("%s: a second kind in one document: put a line of --- between objects", d.place(kinds[1].Line))
	}
	_, badVersion := schema.ParseGroupVersion(o.GetAPIVersion())
	switch items, _ := fields["items"].([]any); {
	case strings.HasSuffix(o.GetKind(), "List") && items != nil:
		return d.unpackEach(items, append(valuesOf(node, "items"), node)[0])
	case o.GetKind() != "" && o.GetAPIVersion() != "" && badVersion == nil:
		return Objects{o}, nil
	case fields["metadata"] != nil && (fields["kind"] != nil || fields["apiVersion"] != nil):
		return nil, fmt.Errorf("%s: an object needs both a kind and an apiVersion, such as argoproj.io/v1alpha1", o.Source)
	default:
		return nil, nil
	}
}

func (d document) unpackEach(items []any, list *yamlnode.Node) (Objects, error) {
	var objects Objects
	for i, item := range items {
		// Items that an alias brought have no nodes of their own.
		node := &yamlnode.Node{Line: list.Line}
		if list.Kind == yamlnode.SequenceNode && i < len(list.Content) {
			node = list.Content[i]
		}
		found, err := d.unpack(item, node)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// valuesOf returns a mapping's value for each time that it has the key.
func valuesOf(mapping *yamlnode.Node, key string) []*yamlnode.Node {
	if mapping.Kind != yamlnode.MappingNode {
		return nil
	}
	var values []*yamlnode.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			values = append(values, pair[1])
		}
	}
	return values
}
