package names

import (
	"crypto/rand"
	"os"
	"strings"
)

// NewWorker returns a new id. It begins with the host, so that operators can find the worker.
func NewWorker() string {
	name, _ := os.Hostname()
	host, err := KeyOf(strings.Split(name, ".")[0])
	if err != nil {
		host = "worker"
	}
	return string(host) + "-" + strings.ToLower(rand.Text()[:8])
}
