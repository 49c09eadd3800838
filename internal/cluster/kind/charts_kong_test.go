package kind

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// runKong runs one of Kong's programs with only these settings, and returns all that it printed.
func runKong(t *testing.T, program string, settings map[string]string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("the settings were not checked against the real program: %s is not on PATH", program)
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	for name, value := range settings {
		command.Env = append(command.Env, name+"="+value)
	}
	output, err := command.CombinedOutput()
	return string(output), err
}

func checkKongSettings(t *testing.T, values string, settings map[string]string) {
	g := NewWithT(t)
	var ours struct {
		Gateway struct{ Env map[string]string }
	}
	g.Expect(yaml.Unmarshal([]byte(values), &ours)).To(Succeed())
	g.Expect(ours.Gateway.Env).NotTo(BeEmpty())

	// Which plugins a build has is not our setting.
	settings["KONG_PLUGINS"], settings["KONG_PREFIX"] = "off", t.TempDir()
	output, err := runKong(t, "kong", settings, "check", "--vv", os.DevNull)
	g.Expect(err).NotTo(HaveOccurred(), output)
	// Kong ignores a setting that it does not know, and logs each that it does.
	for name := range ours.Gateway.Env {
		g.Expect(output).To(ContainSubstring("KONG_%s ENV found", strings.ToUpper(name)))
	}
}

func checkKongControllerSettings(t *testing.T, settings map[string]string) {
	const program = "kong-ingress-controller"
	g := NewWithT(t)
	// The controller ignores a variable that stands for none of its flags. Its help leaves some out, so each is tried.
	for name, value := range settings {
		if flag, ok := strings.CutPrefix(name, "CONTROLLER_"); ok {
			output, err := runKong(t, program, nil, "--"+strings.ReplaceAll(strings.ToLower(flag), "_", "-")+"="+value, "--help")
			g.Expect(err).NotTo(HaveOccurred(), output)
		}
	}
	// It checks every value before it opens the kubeconfig, so that must be its first complaint.
	absent := filepath.Join(t.TempDir(), "absent")
	output, _ := runKong(t, program, settings, "--kubeconfig", absent, "--health-probe-bind-address=127.0.0.1:0", "--metrics-bind-address=127.0.0.1:0")
	g.Expect(output).To(MatchRegexp(`(?m)^Error: .*/absent: no such file`))
}
