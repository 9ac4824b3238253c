package pipeline

import (
	"context"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/metrics"
)

func (s *service) state() (metrics.State, error) {
	status, err := s.backend.Admin.Status(context.Background()) // It has a timeout of its own.
	state := metrics.State{Backlog: status.Backlog, Failures: status.Failures}
	if status.Oldest != nil {
		state.OldestAge = max(s.storage.Now().Sub(status.Oldest.At), 0)
	}
	return state, err
}

func (s *service) countWrite(entry gate.Entry) {
	result := "accepted"
	if entry.Refused != "" {
		result = "refused"
	} else if entry.Merged {
		result = "merged"
	}
	s.metrics.DocumentWrites.WithLabelValues(result).Inc()
	if entry.Tokens != nil {
		s.metrics.DocumentTokens.WithLabelValues(result).Add(float64(*entry.Tokens))
	}
	if entry.Conflict() {
		s.metrics.DocumentConflicts.Inc()
	}
}
