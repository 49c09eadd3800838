// Package metrics describes the plugin to Prometheus.
package metrics

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const prefix = "gatewayapi_plugin_"

// Canary is the state of a Rollout that is mid-change.
type Canary struct {
	Namespace, Name string
	// Held lists, once each, why the routes do not serve what the Rollout asks for.
	Held []string
	// Wanted is the canary's share from 0 to 1, if the controller has asked for one. Live holds it for each route.
	Wanted *float64
	Live   map[string]float64
}

// Metrics holds the counters. They have no label for a Rollout, so that no series outlives its canary.
type Metrics struct {
	CallSeconds                       *prometheus.HistogramVec
	DriftRepairs, FailedWrites, Wakes prometheus.Counter

	registry *prometheus.Registry
}

// New returns metrics whose gauges come from canaries at each scrape.
func New(version string, canaries func() []Canary) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(gauges(canaries), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{Name: prefix + "build_info", Help: "The plugin's version.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: prefix + name, Help: help})
	}
	return &Metrics{
		registry: registry,
		CallSeconds: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "call_duration_seconds", Help: "How long the controller's calls take.", Buckets: []float64{.005, .025, .1, .5, 1, 2.5, 5, 10, 20},
		}, []string{"method"}),
		DriftRepairs: counter("drift_repairs_total", "Routes put back after another writer undid a canary's weights or rules."),
		FailedWrites: counter("failed_writes_total", "Routes that could not be read or written when they had to be."),
		Wakes:        counter("wakes_total", "Reconciles that the follower has asked for."),
	}
}

// Serve answers scrapes of /metrics in the background, for as long as the process lives.
func (m *Metrics) Serve(address string) (net.Addr, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It returns only if the listener is closed, and nothing closes it.
	return listener.Addr(), nil
}

// The label is not called namespace, since Prometheus gives that name to the controller's own.
var (
	held = prometheus.NewDesc(prefix+"step_held", "1 while the Rollout's routes do not serve what it asks for.",
		[]string{"rollout_namespace", "rollout", "reason"}, nil)
	wanted = prometheus.NewDesc(prefix+"wanted_weight_ratio", "The share of traffic that the Rollout wants for its canary.",
		[]string{"rollout_namespace", "rollout"}, nil)
	live = prometheus.NewDesc(prefix+"live_weight_ratio", "The share of traffic that a route gives to the Rollout's canary.",
		[]string{"rollout_namespace", "rollout", "route"}, nil)
)

type gauges func() []Canary

func (gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{held, wanted, live} {
		descriptions <- d
	}
}

func (canaries gauges) Collect(samples chan<- prometheus.Metric) {
	for _, c := range canaries() {
		gauge := func(d *prometheus.Desc, value float64, labels ...string) {
			samples <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, append([]string{c.Namespace, c.Name}, labels...)...)
		}
		for _, reason := range c.Held {
			gauge(held, 1, reason)
		}
		if c.Wanted != nil {
			gauge(wanted, *c.Wanted)
		}
		for route, share := range c.Live {
			gauge(live, share, route)
		}
	}
}
