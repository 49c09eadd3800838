package follow

import (
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// report is the last change of an object, and when it was heard of.
type report struct {
	version, resourceVersion string
	at                       time.Time
}

func (f *Follower) report(change kube.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reports[change.Object] = report{change.Version, change.ResourceVersion, time.Now()}
	for t := range f.readers[change.Object] {
		f.schedule(t)
	}
}

// ChangedAfter returns when an object was last reported, if that was in a later resource version than the given one.
func (f *Follower) ChangedAfter(o kube.Object, resourceVersion string) (at time.Time, changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	order, err := resourceversion.CompareResourceVersion(f.reports[o].resourceVersion, resourceVersion)
	return f.reports[o].at, err == nil && order > 0
}
