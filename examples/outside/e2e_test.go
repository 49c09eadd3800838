package outside

import (
	"testing"

	// The ginkgo command knows a suite by this import.
	_ "github.com/onsi/ginkgo/v2"

	"github.com/trueweight/trueweight/suites/e2e"
)

var suite = e2e.Suite{Provider: Provider{}, Releases: Releases, Specs: Specs}

func TestMain(m *testing.M) { suite.Main(m) }

func TestE2E(t *testing.T) { suite.Run(t) }
