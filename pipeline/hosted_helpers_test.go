package pipeline_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// configFile writes a server's configuration: a port, a folder for JetStream, and whatever else is given.
func configFile(t *testing.T, jetStream, rest string) string {
	dir := t.TempDir()
	path := filepath.Join(dir, "nats.conf")
	testkit.OK(t, os.WriteFile(path, fmt.Appendf(nil, "listen: \"127.0.0.1:-1\"\njetstream {\nstore_dir: %q\n%s\n}\n%s", dir, jetStream, rest), 0o600))
	return path
}

func optionsIn(path string) *server.Options {
	options := must(server.ProcessConfigFile(path))
	options.NoSigs, options.AuthTimeout = true, testkit.Patience.Seconds()
	return options
}

// configured runs a server from a configuration, as an operator would.
func configured(t *testing.T, jetStream, rest string) *server.Server {
	return testkit.Node(t, optionsIn(configFile(t, jetStream, rest)))
}

func urlFor(user string, node *server.Server) string {
	return strings.Replace(node.ClientURL(), "://", "://"+user+":pw@", 1)
}

// hosted runs servers that take JWTs, with one account that has the limits. It returns the settings to reach them.
func hosted(t *testing.T, nodes int, limits jwt.OperatorLimits) pipeline.Config {
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	bots := jwt.NewAccountClaims(must(account.PublicKey()))
	bots.Limits.JetStreamLimits, bots.Limits.JetStreamTieredLimits = limits.JetStreamLimits, limits.JetStreamTieredLimits
	systems := jwt.NewAccountClaims(must(system.PublicKey()))
	rest := fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}\n",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		systems.Subject, systems.Subject, must(systems.Encode(operator)), bots.Subject, must(bots.Encode(operator)))

	config := pipeline.Config{NATSCreds: filepath.Join(t.TempDir(), "user.creds"), Replicas: nodes, Quiet: atOnce}
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	testkit.OK(t, os.WriteFile(config.NATSCreds, creds, 0o600))
	if nodes == 1 {
		config.NATSURL = configured(t, "", rest).ClientURL()
		return config
	}
	var routes []string
	for range nodes {
		routes = append(routes, testkit.FreeAddr(t))
	}
	var servers []*server.Server
	for i, route := range routes {
		cluster := fmt.Sprintf("server_name: node%d\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}", i, route, strings.Join(routes, `", "nats://`))
		servers = append(servers, configured(t, "", rest+cluster))
	}
	// A request that comes before the election is dropped, and would take seconds to time out.
	testkit.Eventually(t, "a leader", func() bool {
		return slices.ContainsFunc(servers, func(s *server.Server) bool { return len(s.JetStreamClusterPeers()) == nodes })
	})
	config.NATSURL = servers[0].ClientURL()
	return config
}

func tier(name string, limits jwt.JetStreamLimits) jwt.OperatorLimits {
	return jwt.OperatorLimits{JetStreamTieredLimits: jwt.JetStreamTieredLimits{name: limits}}
}

func connectAs(t *testing.T, config pipeline.Config) jetstream.JetStream {
	return testkit.Connect(t, config.NATSURL, nats.UserCredentials(config.NATSCreds))
}

// warnings keeps what a worker logs at that level or above.
type warnings struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func startWithWarnings(t *testing.T, config pipeline.Config) (*pipelinetest.Bot, *warnings) {
	t.Helper()
	w := &warnings{}
	config.Logger = slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelWarn}))
	t.Cleanup(func() { t.Log(w) })
	return pipelinetest.Start(t, config), w
}

func (w *warnings) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(line)
}

func (w *warnings) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func (w *warnings) await(t *testing.T, part string) {
	t.Helper()
	testkit.Eventually(t, "a warning with "+part, func() bool { return strings.Contains(w.String(), part) })
}

// expectStop fails the test unless start-up ends by itself, with an error that has the parts.
func expectStop(t *testing.T, config pipeline.Config, parts ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	config.Logger = slog.New(slog.DiscardHandler)
	p, err := pipeline.Start(ctx, config)
	if err == nil {
		testkit.OK(t, p.Close())
	}
	if ctx.Err() != nil {
		t.Error("start-up waited for as long as it was allowed to")
	}
	expectError(t, err, parts...)
}

func awaitReadyz(t *testing.T, bot *pipelinetest.Bot, status int, part string) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("/readyz to say ", status, " ", part), func() bool {
		res := request(t, http.MethodGet, bot.URL()+"/readyz", "")
		return res.status == status && strings.Contains(res.body, part)
	})
}

func expectAnswers(t *testing.T, bot *pipelinetest.Bot, conversations ...string) {
	t.Helper()
	for _, conversation := range conversations {
		bot.Say(conversation, "hi")
	}
	for _, conversation := range conversations {
		expectReply(t, bot, conversation, "hi")
	}
}

func expectListed(t *testing.T, bot *pipelinetest.Bot, conversations int) {
	t.Helper()
	testkit.Eventually(t, "every conversation to be listed", func() bool {
		res := request(t, http.MethodGet, bot.URL()+"/v1/conversations", "").expect(t, 200, "")
		return t.Failed() || strings.Count(res.body, `"pending"`) == conversations
	})
}
