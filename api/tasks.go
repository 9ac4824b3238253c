package api

import "github.com/turngate/turngate/gate"

// TakeRequest takes the next task.
type TakeRequest struct {
	Prefix         string `json:"prefix"`
	TTL            string `json:"ttl,omitempty" jsonschema:"by default 5m"`
	Wait           string `json:"wait,omitempty"`
	Agent          string `json:"agent,omitempty"`
	IdempotencyKey string `json:"idempotency_key,omitempty"`
}

// Task is the answer to a take.
type Task struct {
	gate.Task
	Body
}

// LeanTask has as much of a task as a lean read shows.
type LeanTask struct {
	LeanDocument
	gate.Reservation
	Takes int `json:"takes"`
}
