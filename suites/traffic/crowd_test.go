package traffic_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/traffic"
)

func TestEachVisitorKeepsItsOwnCookies(t *testing.T) {
	g := NewWithT(t)
	var issued atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie("number")
		if err != nil {
			cookie = &http.Cookie{Name: "number", Value: fmt.Sprint(issued.Add(1))}
			http.SetCookie(w, cookie)
		}
		_, _ = fmt.Fprintf(w, `{"app": "shop", "pod": %q}`, cookie.Value)
	}))
	defer server.Close()
	request := traffic.Request{Protocol: traffic.HTTP, Address: server.Listener.Addr().String(), Host: "shop.test"}
	visitors := []*traffic.Visitor{traffic.NewVisitor(nil), traffic.NewVisitor(nil), traffic.NewVisitor(nil)}

	first, err := traffic.Visit(t.Context(), request, visitors)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(traffic.Visit(t.Context(), request, visitors)).To(Equal(first))
	g.Expect(issued.Load()).To(BeEquivalentTo(len(visitors)))
	g.Expect(traffic.Ask(t.Context(), visitors[1].Freeze(request))).To(Equal(first[1]))
}

func TestAShareOfClientsIsPlausibleOnlyNearTheWantedOne(t *testing.T) {
	for _, c := range []struct {
		hits  int
		share float64
		want  bool
	}{
		{500, 0.25, true}, {430, 0.25, true}, {570, 0.25, true}, {415, 0.25, false}, {585, 0.25, false},
		{0, 0, true}, {1, 0, false}, {0, 0.25, false}, {2000, 1, true}, {1999, 1, false},
	} {
		if got := traffic.Plausible(c.hits, 2000, c.share); got != c.want {
			t.Errorf("%d of 2000 at a share of %g: got %t", c.hits, c.share, got)
		}
	}
}
