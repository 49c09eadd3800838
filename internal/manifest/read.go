package manifest

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// LimitMiB is the most that Read takes, from all paths together.
const LimitMiB = 64

// Read returns the objects in files, in folders and, for the path "-", on standard input.
//
// A folder stands for the .yaml, .yml and .json files in it and below it, except hidden ones. One that holds a Helm chart or a
// kustomization is refused, since its files are not what is applied. Lists are unpacked, and documents that are not Kubernetes
// objects are passed over. An object with no namespace gets the given one, or "default". It is an error to find no object at all,
// or two different definitions of one Rollout, Service or Gateway API object. Of other kinds the last counts, as with kubectl.
func Read(paths []string, stdin io.Reader, namespace string) (Objects, error) {
	r := reader{namespace: cmp.Or(namespace, "default"), left: LimitMiB << 20, index: map[identity]int{}}
	for _, path := range paths {
		if err := r.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	if len(r.objects) == 0 {
		return nil, fmt.Errorf("found no Kubernetes object in %s: name manifests, or check the command that prints them", strings.Join(paths, ", "))
	}
	return r.objects, nil
}

type reader struct {
	namespace string
	// left is how many more bytes may be read.
	left    int64
	objects Objects
	index   map[identity]int
}

type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return r.read("stdin", stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(path)
	}
	names, err := filesIn(path, map[string]bool{})
	for i := 0; err == nil && i < len(names); i++ {
		err = r.readFile(names[i])
	}
	return err
}

// renderers gives, for a file that marks a folder of templates or patches, the command that makes manifests of the folder.
var renderers = map[string]string{
	"Chart.yaml":         "helm template",
	"kustomization.yaml": "kustomize build",
	"kustomization.yml":  "kustomize build",
	"Kustomization":      "kustomize build",
}

// filesIn follows links. Each folder is read once, however many ways lead to it.
func filesIn(folder string, seen map[string]bool) (names []string, err error) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || seen[resolved] {
		return nil, err
	}
	seen[resolved] = true
	entries, err := os.ReadDir(folder)
	for i := 0; err == nil && i < len(entries); i++ {
		name := entries[i].Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(folder, name)
		var info fs.FileInfo
		switch info, err = os.Stat(path); {
		case err != nil:
			err = fmt.Errorf("%w: it may hold manifests, so mend or remove it", err)
		case info.IsDir():
			var below []string
			below, err = filesIn(path, seen)
			names = append(names, below...)
		case renderers[name] != "":
			err = fmt.Errorf("%s: the files beside it are not yet what is applied: pipe the output of `%s` to -f -", path, renderers[name])
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			names = append(names, path)
		}
	}
	return names, err
}

func (r *reader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return r.read(path, file)
}

func (r *reader) read(name string, from io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(from, r.left+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if r.left -= int64(len(data)); r.left < 0 {
		return fmt.Errorf("%s: the manifests are larger than the limit of %d MiB: give fewer at a time", name, LimitMiB)
	}
	objects, err := parse(name, data)
	for i := 0; err == nil && i < len(objects); i++ {
		err = r.add(objects[i])
	}
	return err
}

func (r *reader) add(o Object) error {
	kind := o.GroupKind()
	partOfCanary := kind == Rollout || kind == Service || kind.Group == gatewayv1.GroupName
	if o.GetName() == "" {
		if partOfCanary {
			return fmt.Errorf("%s: this %s needs a string in metadata.name", o.Source, kind.Kind)
		}
		return nil
	}
	if clusterScoped(kind.Kind) {
		o.SetNamespace("")
	} else if o.GetNamespace() == "" {
		o.SetNamespace(r.namespace)
	}
	id := identity{kind, o.GetNamespace(), o.GetName()}
	switch i, seen := r.index[id]; {
	case !seen:
		r.index[id] = len(r.objects)
		r.objects = append(r.objects, o)
	case !partOfCanary:
		r.objects[i] = o
	case !reflect.DeepEqual(r.objects[i].Object, o.Object):
		return o.fault(fmt.Errorf("%s defines it differently: give the manifests of one cluster at a time", r.objects[i].Source))
	}
	return nil
}

// clusterScoped knows the kinds that are kept beside applications. Only a cluster knows them all.
func clusterScoped(kind string) bool {
	return strings.HasPrefix(kind, "Cluster") ||
		slices.Contains([]string{"Namespace", "Node", "GatewayClass", "CustomResourceDefinition", "KongClusterPlugin"}, kind)
}
