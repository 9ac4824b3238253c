// Package pipeline runs turngate inside a Go program. [Start] opens the
// storage, which is an embedded NATS server unless [Config.NATSURL] names
// another, and works on turns until [Pipeline.Close].
//
// Any number of pipelines, in any number of processes, may share one outside
// server or cluster. Package responder lists what they promise together.
package pipeline
