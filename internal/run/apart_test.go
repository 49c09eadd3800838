package run

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/matrix"
)

func TestSerialSpecsNeverShareACluster(t *testing.T) {
	suite := matrix.Suite{{}, {}, {Disturbs: true}, {Alone: true}}
	for name, test := range map[string]struct {
		config                 Config
		serial, attached, want bool
		processes              int
	}{
		"an ordinary cell":    {config: Config{Cluster: cluster.Embedded}, processes: 2},
		"a serial cell":       {config: Config{Cluster: cluster.Embedded}, serial: true, want: true, processes: 3},
		"on kind":             {config: Config{Cluster: cluster.Kind}, serial: true, processes: 1},
		"one that is kept":    {config: Config{Cluster: cluster.Embedded, Keep: true}, serial: true, processes: 1},
		"one that was before": {config: Config{Cluster: cluster.Embedded}, serial: true, attached: true, processes: 1},
	} {
		g, p := NewWithT(t), &Plan{Config: test.config}
		if p.Parallel, p.Result.Cell.Serial = 6, test.serial; test.attached {
			p.Kept = &kept{}
		}
		p.Apart = p.canRunApart()
		_, processes := p.processes(suite)
		g.Expect(p.Apart).To(Equal(test.want), name)
		g.Expect(processes).To(Equal(test.processes), name)
	}
}
