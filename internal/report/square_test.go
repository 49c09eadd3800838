package report

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlySquaresThatCannotStartAreJoined(t *testing.T) {
	const reason = "it waits for ever"
	joined := spans([]*Square{
		{GatewayAPI: "v1.6"}, {GatewayAPI: "v1.5"},
		{GatewayAPI: "v1.4", CannotStart: reason}, {GatewayAPI: "v1.3", CannotStart: reason}, {GatewayAPI: "v1.2", CannotStart: reason},
		{GatewayAPI: "v1.1", CannotStart: reason, Entries: []*Entry{{}}},
	})
	NewWithT(t).Expect(joined).To(HaveExactElements(
		HaveField("Versions", "v1.6"), HaveField("Versions", "v1.5"),
		And(HaveField("Versions", "v1.4 to v1.2"), HaveField("Columns", 3)), HaveField("Versions", "v1.1")))
}
