package cli

import (
	"debug/buildinfo"
	"path/filepath"
	"strings"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/result"
)

// recordPlugin says in the result which binary is under test. Its name comes from the binary, which is not run for that.
func recordPlugin(r *result.Result, path string) (err error) {
	r.Plugin = filepath.Base(path)
	if built, err := buildinfo.ReadFile(path); err == nil {
		r.Plugin = strings.TrimSuffix(built.Path+" "+built.Main.Version, " (devel)")
		r.Plugin = strings.Replace(r.Plugin, "github.com/trueweight/trueweight/cmd/", "Trueweight's ", 1)
	}
	r.PluginSHA256, err = programs.SHA256(path)
	return err
}
