// Package worker runs turns: it takes input from the durable consumer, waits for a pause in
// a conversation, calls the model, commits the draft if it is still fresh, and delivers the reply.
//
// It keeps the promises of package responder. Each decision is made by a pure function in
// internal/turn, and this package carries it out. Only package pipeline can start a worker.
package worker
