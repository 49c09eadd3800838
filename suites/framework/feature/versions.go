package feature

import (
	"maps"

	"github.com/trueweight/trueweight/internal/matrix"
)

// OfRollouts returns what a Rollouts version lets a plugin do.
func OfRollouts(version string) Set {
	return Set{
		MirrorStep:         matrix.AtLeast(version, "1.10"),
		PingPong:           matrix.AtLeast(version, "1.10"),
		StepwiseAbort:      matrix.AtLeast(version, "1.10"),
		WeightedExperiment: matrix.AtLeast(version, "1.8"),
		// 1.8 divides by 100 where it should divide by the maximum, and stops sending weights.
		MaxTrafficWeight: !matrix.Matches("1.8", version),
	}
}

// OfCell returns what a cell can do: those of the gateway's features that its CRDs can express, and those of Rollouts.
func OfCell(cell matrix.Cell, gateway Set) Set {
	since := func(experimental, standard string) bool {
		if cell.Channel == matrix.Experimental {
			return matrix.AtLeast(cell.GatewayAPI, experimental)
		}
		return matrix.AtLeast(cell.GatewayAPI, standard)
	}
	inCRDs := Set{
		GRPCRoute:     since("0.6", "1.1"),
		TLSRoute:      since("0.6", "1.5"),
		TCPRoute:      since("0.6", "1.6"),
		UDPRoute:      since("0.6", "1.6"),
		MirrorPercent: since("1.2", "1.3"),
	}
	set := OfRollouts(cell.Rollouts.Version)
	maps.Copy(set, gateway)
	set[GatewayParent] = !set[Mesh]
	set[OnlyBeta] = !matrix.AtLeast(cell.GatewayAPI, "1.0")
	set[RuleNames] = since("1.2", "1.4")
	for name, present := range inCRDs {
		set[name] = set[name] && present
	}
	return set
}
