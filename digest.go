package trueweight

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

// Scope is what one run uses of the harness. The zero value stands for all of it.
type Scope struct {
	Provider, Cluster string
	Rehearsal         bool
}

// Digest identifies the code that gives a run its verdicts. It is the same on every platform. Comments, docs, tests,
// matrix.yaml, the code that only reads results, and that of other providers and cluster types all leave it as it is.
func Digest(scope Scope) string { return scope.digest(ownFiles()) }

var ownFiles = sync.OnceValue(func() map[string][sha256.Size]byte { return hashFiles(source) })

func (s Scope) digest(files map[string][sha256.Size]byte) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parts := append(strings.Split(name, "/"), "", "")
		_, isProvider := files[path.Join("providers", parts[1], "provider.yaml")]
		switch folder := path.Join(parts[:2]...); {
		case slices.Contains([]string{"internal/apitest", "internal/cli", "internal/doctor", "internal/fixtures", "internal/gate", "internal/report", "internal/result"}, folder):
		// A variant such as istio-mesh builds on the provider whose name it begins with.
		case s.Provider != "" && parts[0] == "providers" && isProvider && !strings.HasPrefix(s.Provider, parts[1]):
		case s.Cluster != "" && folder == "internal/cluster" && parts[3] != "" && parts[2] != s.Cluster:
		case s.Provider != "" && !s.Rehearsal && (folder == "internal/rehearse" || folder == "internal/manifest"):
		case s.Rehearsal && path.Dir(name) == "suites":
		default:
			_, _ = fmt.Fprintf(hash, "%s %x\n", name, files[name])
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func hashFiles(files fs.FS) map[string][sha256.Size]byte {
	hashes := map[string][sha256.Size]byte{}
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if content, _ := fs.ReadFile(files, name); path.Ext(name) == ".go" {
			hashes[name] = sha256.Sum256(tokens(content))
		} else if !entry.IsDir() {
			hashes[name] = sha256.Sum256(content)
		}
		return nil
	})
	return hashes
}

// tokens returns Go source without its comments and layout.
func tokens(code []byte) (text []byte) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), code, nil, 0)
	for {
		_, kind, literal := s.Scan()
		if kind == token.EOF {
			return text
		}
		text = append(append(append(text, byte(kind)), literal...), 0)
	}
}
