package follow

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

var (
	shop = types.NamespacedName{Namespace: "app", Name: "shop"}
	web  = kube.Object{Resource: "httproutes", Namespace: "app", Name: "web"}
)

// stage is a Follower on a fake clock, with watches that the test feeds.
type stage struct {
	*WithT
	*Follower

	mu sync.Mutex
	// forbidden holds the namespaces that may not be watched, and open the watches by theirs.
	forbidden map[string]bool
	open      map[string]openWatch
	looks     int
	fail      error
}

type openWatch struct {
	report func(kube.Change)
	end    context.CancelFunc
}

func (w openWatch) changed(o kube.Object, version string) {
	w.report(kube.Change{Object: o, Version: version, ResourceVersion: version})
}

func run(t *testing.T, forbidden map[string]bool, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{WithT: NewWithT(t), forbidden: forbidden, open: map[string]openWatch{}}
		s.Follower = Start(t.Context(), s.watch, func(context.Context, types.NamespacedName) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.looks++
			return s.fail
		})
		s.Follow(shop, Task{Objects: map[kube.Object]string{web: "1"}, Read: time.Now()})
		s.looksWithin(time.Second)
		test(s)
	})
}

func (s *stage) watch(ctx context.Context, _, namespace string, began func(), changed func(kube.Change)) error {
	if s.forbidden[namespace] {
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	s.locked(func() { s.open[namespace] = openWatch{changed, end} })
	began()
	<-ctx.Done()
	s.locked(func() { delete(s.open, namespace) })
	return ctx.Err()
}

func (s *stage) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// looksWithin lets time pass, and returns how many looks there have been since it was last called.
func (s *stage) looksWithin(d time.Duration) (n int) {
	time.Sleep(d)
	synctest.Wait()
	s.locked(func() { n, s.looks = s.looks, 0 })
	return n
}

func TestOnlyAnUnseenChangeOrADeadlineCallsForALook(t *testing.T) {
	run(t, nil, func(s *stage) {
		s.Expect(s.looksWithin(time.Hour)).To(BeZero())
		s.open[""].changed(web, "1")
		s.open[""].changed(kube.Object{Resource: web.Resource, Namespace: "app", Name: "other"}, "2")
		s.Expect(s.looksWithin(0)).To(BeZero())
		s.open[""].changed(web, "2")
		s.Expect(s.looksWithin(time.Hour)).To(Equal(1))

		s.Follow(shop, Task{Objects: map[kube.Object]string{web: "2"}, Due: time.Now().Add(time.Minute)})
		s.Expect(s.looksWithin(time.Minute - time.Millisecond)).To(BeZero())
		s.Expect(s.looksWithin(time.Hour)).To(Equal(1))

		s.LookAt(shop, time.Now().Add(time.Minute))
		s.Expect(s.looksWithin(time.Minute - time.Millisecond)).To(BeZero())
		s.Expect(s.looksWithin(time.Hour)).To(Equal(1))
	})
}

func TestOnlyALaterVersionIsAChange(t *testing.T) {
	for version, want := range map[string]bool{"9": false, "10": false, "11": true, "b": false} {
		run(t, nil, func(s *stage) {
			s.open[""].changed(web, version)
			_, changed := s.ChangedAfter(web, "10")
			s.Expect(changed).To(Equal(want), version)
		})
	}
}

func TestAChangeThatNoWatchCouldReportIsNotMissed(t *testing.T) {
	run(t, nil, func(s *stage) {
		s.open[""].end()
		s.Expect(s.looksWithin(retryDelay)).To(Equal(1), "after the watch has opened again")

		other, second := kube.Object{Resource: web.Resource, Namespace: "app", Name: "other"}, types.NamespacedName{Name: "second"}
		read := time.Now()
		s.open[""].changed(other, "2")
		s.Follow(second, Task{Objects: map[kube.Object]string{other: "1"}, Read: read})
		s.Expect(s.looksWithin(time.Second)).To(Equal(1), "between a call's read and its task")
		s.Follow(second, Task{Objects: map[kube.Object]string{other: "3"}, Read: time.Now()})
		s.Expect(s.looksWithin(time.Second)).To(BeZero(), "before a call's read")
	})
}

func TestANamespaceIsWatchedWhereTheClusterMayNotBe(t *testing.T) {
	run(t, map[string]bool{"": true}, func(s *stage) {
		s.Expect(s.looksWithin(time.Hour)).To(BeZero())
		s.open["app"].changed(web, "2")
		s.Expect(s.looksWithin(0)).To(Equal(1))
	})
}

func TestWithoutAWatchAYoungWaitIsPolledOftenAndTheRestSlowly(t *testing.T) {
	run(t, map[string]bool{"": true, "app": true}, func(s *stage) {
		s.Expect(s.looksWithin(time.Minute)).To(Equal(6))
		s.Follow(shop, Task{Objects: map[kube.Object]string{web: "1"}, Read: time.Now(), WaitingSince: time.Now()})
		s.Expect(s.looksWithin(time.Second)).To(Equal(5))
		s.looksWithin(time.Minute)
		s.Expect(s.looksWithin(time.Minute)).To(Equal(6))
	})
}

func TestALookThatFailsIsRepeated(t *testing.T) {
	for err, delay := range map[error]time.Duration{ErrBusy: busyRetry, errors.New("no answer"): slowPoll} {
		run(t, nil, func(s *stage) {
			s.locked(func() { s.fail = err })
			s.open[""].changed(web, "2")
			s.Expect(s.looksWithin(delay - time.Millisecond)).To(Equal(1))
			s.locked(func() { s.fail = nil })
			s.Expect(s.looksWithin(time.Millisecond)).To(Equal(1))
			s.Expect(s.looksWithin(time.Hour)).To(BeZero())
		})
	}
}

func TestAForgottenRolloutCostsNothing(t *testing.T) {
	run(t, map[string]bool{"": true}, func(s *stage) {
		s.Forget(shop)
		s.Expect(s.looksWithin(time.Hour)).To(BeZero())
		s.Expect(s.open).To(BeEmpty())
		s.Expect(len(s.tasks) + len(s.readers) + len(s.streams) + len(s.reports)).To(BeZero())
	})
}
