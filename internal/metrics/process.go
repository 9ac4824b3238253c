package metrics

import (
	"net/http"
	"runtime"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	model "github.com/prometheus/client_model/go"
)

// Process has the metrics that belong to no bot.
type Process struct{ registry *prometheus.Registry }

// NewProcess returns the metrics of this process.
func NewProcess() *Process {
	registry := prometheus.NewRegistry()
	registerer := prometheus.WrapRegistererWithPrefix(prefix, registry)
	registerer.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{Name: "goroutines", Help: "Goroutines of the process."}, func() float64 { return float64(runtime.NumGoroutine()) })
	return &Process{registry: registry}
}

// Handler serves the process's metrics, and those of the bots that it has at each scrape.
func (p *Process) Handler(bots func() []*Metrics) http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*model.MetricFamily, error) {
		all := prometheus.Gatherers{p.registry}
		for _, m := range bots() {
			gather := sync.OnceValues(m.registry.Gather)
			go gather() //nolint:errcheck // Gatherers would ask one bot after the other, and each may wait for NATS.
			all = append(all, prometheus.GathererFunc(gather))
		}
		return all.Gather()
	}), promhttp.HandlerOpts{})
}
