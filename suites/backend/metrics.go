package backend

import (
	"fmt"
	"net/http"
)

// status is that of every answer to an HTTP request.
func (s *Server) status() int {
	if s.config.Fail {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

// serveMetrics gives the one counter in Prometheus's text format.
func (s *Server) serveMetrics(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = fmt.Fprintf(w, "# TYPE http_requests_total counter\nhttp_requests_total{code=\"%d\"} %d\n", s.status(), s.served.Load())
}
