// Package sim is a deterministic simulation of turns, and has only tests.
//
// Several workers carry out the steps of package turn against a fake store and
// a fake clock, while a seed decides what people say and what goes wrong. Every
// schedule ends with a healthy phase. A checker that does not use the ledger
// holds each to the promises: Kept, Once, Fresh, Bounded and Delivered, and that
// a claimed turn does not run again.
//
//	go test ./responder/internal/sim -run Promises -schedules 1000000 -timeout 0
//	go test ./responder/internal/sim -run Promises -seed 42 -v
//
// The decisions are the product's own. The loop around them is a model of
// package responder's, so a change to the order of its operations belongs here
// too. NATS itself, the encoding of entries, size limits and erasing are left
// to the tests on real servers.
package sim
