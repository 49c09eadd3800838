package suites_test

import (
	"fmt"
	"testing"

	// The ginkgo command knows a suite by this import.
	_ "github.com/onsi/ginkgo/v2"

	"github.com/trueweight/trueweight/suites/e2e"
)

var suite e2e.Suite

func TestMain(m *testing.M) { suite.Main(m) }

func TestE2E(t *testing.T) {
	if !e2e.Requested() {
		// Unlike the text of a skip, this shows without -v.
		fmt.Println("The specs were left out, since they need a cluster: set CLUSTER, or run `make e2e` or `ginkgo ./suites`.")
		t.SkipNow()
	}
	suite.Run(t)
}
