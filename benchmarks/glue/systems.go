package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// Both systems have these settings.
const (
	quiet       = 200 * time.Millisecond
	maxWait     = 2 * time.Second
	concurrency = 200
)

const bullMQFolder = "glue/bullmq"

// system is how to start a store, and a worker on it. Neither store syncs each write.
type system struct {
	name   string
	store  func(r *rig) *exec.Cmd
	worker func(r *rig, port int) *exec.Cmd
}

var turngate = system{
	name: "turngate",
	store: func(r *rig) *exec.Cmd {
		return exec.Command(r.nats, "--jetstream", "--addr", "127.0.0.1", "--port", strconv.Itoa(r.port), "--store_dir", r.dataDir)
	},
	worker: func(r *rig, port int) *exec.Cmd {
		cmd := exec.Command(r.turngate, "serve")
		cmd.Env = []string{
			fmt.Sprint("TURNGATE_HTTP_ADDR=127.0.0.1:", port),
			fmt.Sprint("TURNGATE_NATS_URL=nats://127.0.0.1:", r.port),
			fmt.Sprint("TURNGATE_QUIET=", quiet),
			fmt.Sprint("TURNGATE_MAX_WAIT=", maxWait),
			fmt.Sprint("TURNGATE_CONCURRENCY=", concurrency),
			"TURNGATE_MODEL_KIND=openai",
			"TURNGATE_MODEL_NAME=stand-in",
			"TURNGATE_MODEL_URL=" + r.outside.modelURL(),
			"TURNGATE_WEBHOOK_URL=" + r.outside.webhookURL(),
		}
		return cmd
	},
}

var bullMQ = system{
	name: "BullMQ",
	store: func(r *rig) *exec.Cmd {
		return exec.Command("redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(r.port), "--dir", r.dataDir,
			"--save", "", "--appendonly", "yes", "--appendfsync", "everysec", "--maxmemory-policy", "noeviction")
	},
	worker: func(r *rig, port int) *exec.Cmd {
		options, _ := json.Marshal(map[string]any{ // No value can fail.
			"port":        port,
			"redisPort":   r.port,
			"modelURL":    r.outside.modelURL(),
			"webhookURL":  r.outside.webhookURL(),
			"quietMs":     quiet.Milliseconds(),
			"maxWaitMs":   maxWait.Milliseconds(),
			"concurrency": concurrency,
			"history":     r.load.turns > 1,
			"stream":      r.load.tokenGap > 0,
		})
		cmd := exec.Command("node", bullMQFolder+"/worker.mjs", string(options))
		cmd.Env = []string{"NODE_ENV=production"}
		return cmd
	},
}
