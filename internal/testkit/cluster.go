package testkit

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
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

var portsTaken atomic.Int32

// FreeAddr picks from below the range that the system hands out, so that no
// connection takes the port before its process does, or while that restarts.
func FreeAddr(t testing.TB) string {
	const first, blocks, blockSize = 12000, 40, 500
	for range blockSize {
		addr := fmt.Sprint("127.0.0.1:", first+os.Getpid()%blocks*blockSize+int(portsTaken.Add(1))%blockSize)
		if listener, err := net.Listen("tcp", addr); err == nil {
			OK(t, listener.Close())
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}
