package testkit

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// Cluster runs three real NATS servers until the test ends, and returns their
// URLs. It does not wait for them to elect a leader.
func Cluster(t testing.TB) (urls []string) {
	t.Helper()
	routes := []string{FreeAddr(t), FreeAddr(t), FreeAddr(t)}
	for i, route := range routes {
		addr, err := net.ResolveTCPAddr("tcp", route)
		OK(t, err)
		node := Node(t, &server.Options{
			ServerName: fmt.Sprint("node", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: addr.Port},
			Routes:  server.RoutesFromStr("nats://" + strings.Join(routes, ",nats://")),
		})
		urls = append(urls, node.ClientURL())
	}
	return urls
}

// Node runs one real NATS server until the test ends.
func Node(t testing.TB, options *server.Options) *server.Server {
	t.Helper()
	node, err := server.NewServer(options)
	OK(t, err)
	node.Start()
	t.Cleanup(func() {
		node.Shutdown()
		node.WaitForShutdown()
	})
	if !node.ReadyForConnections(Patience) {
		t.Fatal("NATS did not start")
	}
	return node
}
