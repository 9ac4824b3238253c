package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/testkit"
)

const (
	chatStream     = "TURNGATE_CHAT"
	documentStream = "TURNGATE_DOCS"
)

// storageLimit is an account's max_file, as the NATS configuration has it.
type storageLimit string

const (
	ampleStorage storageLimit = "max_file: -1"
	fullStorage  storageLimit = "max_file: 1024"
)

// cluster is three NATS nodes whose routes can be cut, and whose storage can be filled.
type cluster struct {
	*rig
	network  *network
	monitors map[*node]string
}

func startCluster(r *rig) *cluster {
	c := &cluster{rig: r, network: newNetwork(r.t), monitors: map[*node]string{}}
	var routes, proxies []string
	for i := range 3 {
		routes = append(routes, testkit.FreeAddr(r.t))
		proxies = append(proxies, c.network.proxy(routes[i]))
	}
	for i, route := range routes {
		monitor := testkit.FreeAddr(r.t)
		// Nodes tell each other of routes, and would go round a proxy that was not advertised.
		n := r.startNode(fmt.Sprintf(`http: %q
cluster { name: e2e, listen: %q, advertise: %q, routes: %s }
accounts { bot { jetstream { %s }, users: [{user: bot}] } }
no_auth_user: bot
`, monitor, route, proxies[i], routeList(slices.Delete(slices.Clone(proxies), i, i+1)), ampleStorage))
		c.monitors[n] = "http://" + monitor
	}
	return c
}

// await is for conditions that are too costly to poll as testkit.Eventually does.
// It names what is still missing.
func (c *cluster) await(missing func() []string) {
	c.t.Helper()
	for end := time.Now().Add(testkit.Patience); ; time.Sleep(100 * time.Millisecond) {
		what := missing()
		if len(what) == 0 {
			return
		}
		if time.Now().After(end) {
			c.t.Fatalf("waited %v for %s", testkit.Patience, strings.Join(what, ", "))
		}
	}
}

// report returns the zero value if the node does not answer.
func report[T any](c *cluster, n *node, path string) (value T) {
	_ = json.Unmarshal([]byte(c.request("GET", c.monitors[n]+path, "", http.Header{}).body), &value)
	return value
}

// leads is the node's own opinion, which in a partition two may hold.
func (c *cluster) leads(n *node, stream string) bool {
	for _, account := range report[server.JSInfo](c, n, "/jsz?accounts=true&streams=true").AccountDetails {
		for _, s := range account.Streams {
			if s.Name == stream && s.Cluster != nil {
				return s.Cluster.Leader == n.name
			}
		}
	}
	return false
}

func (c *cluster) hasWorker(n *node) bool {
	return slices.ContainsFunc(report[server.Connz](c, n, "/connz").Conns, func(conn *server.ConnInfo) bool { return conn.Name == "turngate" })
}

func (c *cluster) peersOf(n *node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(other *node) bool { return other == n })
}

func (c *cluster) unhealthy() (missing []string) {
	for _, n := range c.nodes {
		if health := report[server.HealthStatus](c, n, "/healthz"); health.Status != "ok" {
			missing = append(missing, fmt.Sprintf("%s to be healthy (%s)", n.name, health.Error))
		}
	}
	return missing
}

func (c *cluster) dial(n *node) *nats.Conn {
	conn, err := nats.Connect(n.addr, nats.NoReconnect(), nats.Timeout(testkit.Patience))
	testkit.OK(c.t, err)
	return conn
}

// leader returns a node that leads both streams and serves a worker, so that one
// fault hits all three. It keeps the chat stream's leader if that has a worker.
func (c *cluster) leader() (chosen *node) {
	c.t.Helper()
	c.await(func() (missing []string) {
		chosen = nil
		for _, n := range c.nodes {
			if c.hasWorker(n) && (chosen == nil || c.leads(n, chatStream)) {
				chosen = n
			}
		}
		if chosen == nil {
			return []string{"a worker to connect"}
		}
		for _, stream := range []string{chatStream, documentStream} {
			if !c.leads(chosen, stream) {
				c.handOver(stream, chosen)
				missing = append(missing, chosen.name+" to lead "+stream)
			}
		}
		return missing
	})
	return chosen
}

// handOver may be refused during an election, so its caller looks at the result.
func (c *cluster) handOver(stream string, to *node) {
	conn := c.dial(to)
	defer conn.Close()
	_, _ = conn.Request("$JS.API.STREAM.LEADER.STEPDOWN."+stream, fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, to.name), time.Second)
}

func (c *cluster) awaitSuccessors(old *node) {
	c.t.Helper()
	c.await(func() (missing []string) {
		for _, stream := range []string{chatStream, documentStream} {
			if !slices.ContainsFunc(c.peersOf(old), func(n *node) bool { return c.leads(n, stream) }) {
				missing = append(missing, "a new leader of "+stream)
			}
		}
		return missing
	})
}

// changeLimit is for the account, because NATS meets a stream's lower max_bytes by deleting entries.
func (c *cluster) changeLimit(from, to storageLimit) {
	for _, n := range c.nodes {
		config, err := os.ReadFile(n.configFile)
		testkit.OK(c.t, err)
		testkit.OK(c.t, os.WriteFile(n.configFile, []byte(strings.Replace(string(config), string(from), string(to), 1)), 0o600))
		n.signal(syscall.SIGHUP)
	}
}
