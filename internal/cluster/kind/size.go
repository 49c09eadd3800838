package kind

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

const (
	// The control plane, the gateway and Argo Rollouts request nearly two CPUs between them.
	leastCPUs = 2
	// baseMemory is what those use, and specMemory what the Pods of an ordinary spec request with their sandboxes.
	baseMemory = 1300 << 20
	specMemory = 512 << 20
	// A spec's Pods cost a node far more CPU than they cost the embedded cluster.
	specsPerCPU = 2

	// kind's own advice. Each container takes one.
	leastInotify  = 512
	inotifyAdvice = "run `sudo sysctl fs.inotify.max_user_instances=512` on the engine's machine"
)

// checkSize refuses an engine on which the cell's own Pods would stay pending.
func (e Engine) checkSize() error {
	if e.CPUs < leastCPUs || e.Memory < baseMemory+specMemory {
		return fmt.Errorf("%s has %d CPUs and %d MiB, and a cell needs %d CPUs and %d MiB: give its virtual machine more, or on Linux use --cluster embedded",
			e.Name, e.CPUs, e.Memory>>20, leastCPUs, (baseMemory+specMemory)>>20)
	}
	return nil
}

// Capacity returns how many specs the engine bears at once. It may be a virtual machine much smaller than this one.
func (e Engine) Capacity() int {
	return min(specsPerCPU*e.CPUs, int((e.Memory-baseMemory)/specMemory))
}

// checkInotify only warns, since a few specs can pass at the usual limit. The limit is the machine's, so it is not ours to raise.
func (c *Cluster) checkInotify(ctx context.Context) {
	text, _ := c.node.run(ctx, nil, "cat", "/proc/sys/fs/inotify/max_user_instances")
	if limit, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && limit < leastInotify {
		c.Log.Printf("warning: the node may have only %d inotify instances, so Pods may fail with \"too many open files\": %s", limit, inotifyAdvice)
	}
}
