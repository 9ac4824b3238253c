// Package e2e tests the turngate binary from outside, with real processes and
// real NATS servers on loopback. Only the model and the webhook are stand-ins.
package e2e
