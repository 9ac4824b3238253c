package pipeline_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
	"github.com/turngate/turngate/responder"
)

// documentedUsers is a server's users, with the permissions that the docs show. The root may do anything.
func documentedUsers(t *testing.T) string {
	page := must(os.ReadFile("../docs/production.md"))
	lists := regexp.MustCompile("(?s)```\n(publish:.*?)```").FindAllSubmatch(page, -1)
	users := []string{"worker", "producer", "editor"}
	if len(lists) != len(users) {
		t.Fatalf("the page has %d lists of permissions, and this test knows %q", len(lists), users)
	}
	config := "authorization {users: [\n{user: root, password: pw}\n"
	for i, user := range users {
		config += fmt.Sprintf("{user: %s, password: pw, permissions: {\n%s}}\n", user, lists[i][1])
	}
	return config + "]}\n"
}

// useEverything does all that a worker can do with NATS, and fails the test if any of it is not permitted.
func useEverything(t *testing.T, node *server.Server, domain string) {
	ctx := t.Context()
	model := responder.ModelFunc(func(ctx context.Context, turn responder.Turn) (responder.Answer, error) {
		if turn.Text() == "fail" {
			return responder.Answer{}, errors.New("no")
		}
		return responder.Answer{Text: turn.Text()}, turn.Claim(ctx)
	})
	config := pipeline.Config{NATSURL: urlFor("worker", node), NATSDomain: domain, Quiet: atOnce, Model: model, ModelRetryFor: new(time.Duration(0)), DedupeWindow: time.Hour}
	testkit.OK(t, pipelinetest.Start(t, config).Close())
	config.DedupeWindow, config.LeaseTTL = 2*time.Hour, 5*time.Second // These update the streams and the consumer.
	bot, log := startWithWarnings(t, config)

	producer := must(ingest.NewProducer(inDomain(testkit.Connect(t, urlFor("producer", node)), domain), ""))
	must(producer.Send(ctx, "ann", ingest.Message{Text: "hi"}))
	first := expectReply(t, bot, "ann", "hi").Answers[0]
	must(producer.Stop(ctx, "ann"))
	editor := must(ingest.NewProducer(inDomain(testkit.Connect(t, urlFor("editor", node)), domain), ""))
	must(editor.Edit(ctx, "ann", first, "hello")) // It was sent without an id, so the conversation is read.

	root := testkit.Connect(t, urlFor("root", node)).Conn()
	must(root.Request("turngate.turns.send", []byte(`{"conversation":"bob","text":"fail"}`), testkit.Patience))
	testkit.Eventually(t, "the failure to be listed", func() bool { return len(must(bot.Admin().Failures(ctx, admin.Page{})).Failures) == 1 })
	expectListed(t, bot, 2)
	must(bot.Admin().Status(ctx))
	useDocuments(t, bot.Gate())
	testkit.OK(t, bot.Admin().Erase(ctx, "bob"))
	awaitReadyz(t, bot, 200, "ok")
	testkit.OK(t, bot.Close())
	if strings.Contains(log.String(), "Violation") {
		t.Error("the worker lacks a permission")
	}
}

func useDocuments(t *testing.T, g *gate.Gate) {
	ctx, path := t.Context(), "plans/"+rand.Text()
	created := must(g.Create(ctx, path, []byte("a"), gate.Options{}))
	must(g.Append(ctx, path, []byte("b"), gate.Options{}))
	if _, err := g.Create(ctx, path, nil, gate.Options{}); !errors.As(err, new(*gate.Refusal)) {
		t.Errorf("creating it again gave %v", err)
	}
	must(g.Get(ctx, path))
	must(g.GetVersion(ctx, path, created.Version))
	var agents sync.WaitGroup
	held := must(g.Reserve(ctx, path, "ann", time.Minute))
	agents.Go(func() { testkit.OK(t, g.Release(ctx, path, must(g.Reserve(ctx, path, "bob", time.Minute)).Token)) })
	testkit.Eventually(t, "a waiter", func() bool { return len(must(g.Queue(ctx, path)).Waiting) == 1 })
	testkit.OK(t, g.Release(ctx, path, held.Token))
	agents.Wait()
	must(g.Log(ctx, path, 0, 0))
	must(g.List(ctx, "", "", 0))
	testkit.OK(t, g.Prune(ctx, time.Now().Add(time.Minute)))
}

func inDomain(js jetstream.JetStream, domain string) jetstream.JetStream {
	if domain == "" {
		return js
	}
	return must(jetstream.NewWithDomain(js.Conn(), domain))
}

func TestTheDocumentedPermissionsAreEnough(t *testing.T) {
	t.Parallel()
	useEverything(t, configured(t, "", documentedUsers(t)), "")
}

func TestAWorkerDoesNotStartWithoutThePermissionsOfATurn(t *testing.T) {
	t.Parallel()
	for lacks, named := range map[string]string{
		`"turngate.chat.>", "turngate.reply.*", "turngate.failed.*.*",`: "turngate.chat.probe, turngate.reply.probe, turngate.failed.probe.0",
		`"$KV.turngate_leases.>",`:                                      "$KV.turngate_leases.",
		`"$JS.ACK.TURNGATE_CHAT.responder.>",`:                          "$JS.ACK.",
		`, "$JS.API.CONSUMER.MSG.NEXT.*.*"`:                             "CONSUMER.MSG.NEXT",
		`, "$JS.API.DIRECT.GET.>"`:                                      "DIRECT.GET",
		`"turngate.agent.>",`:                                           "turngate.agent.draft",
		`"$JS.API.INFO",`:                                               "$JS.API.INFO",
		`"_INBOX.>", `:                                                  "_INBOX.",
	} {
		t.Run(named, func(t *testing.T) {
			t.Parallel()
			node := configured(t, "", strings.Replace(documentedUsers(t), lacks, "", 1))
			expectStop(t, pipeline.Config{NATSURL: urlFor("worker", node), ModelKind: "nats"}, named, "docs/production.md")
		})
	}
}

// leafOf runs a hub with the domain "hub", and returns it with a leaf node that has a JetStream of its own.
func leafOf(t *testing.T, remote, users string) (hub, leaf *server.Server) {
	addr := testkit.FreeAddr(t)
	hub = configured(t, "domain: hub", fmt.Sprintf("server_name: hub\nleafnodes {listen: %q}", addr))
	leaf = configured(t, "domain: leaf", fmt.Sprintf("server_name: leaf\nleafnodes {remotes: [{url: \"nats://%s\"\n%s}]}\n%s", addr, remote, users))
	return hub, leaf
}

func TestAWorkerOnALeafNode(t *testing.T) {
	t.Parallel()
	users := strings.NewReplacer(`"$JS.API.`, `"$JS.hub.API.`, `"$KV.`, `"$JS.hub.API.$KV.`).Replace(documentedUsers(t))
	_, leaf := leafOf(t, "", users)
	useEverything(t, leaf, "hub")
	if streams := must(testkit.Connect(t, urlFor("root", leaf)).AccountInfo(t.Context())).Streams; streams != 0 {
		t.Errorf("the leaf itself has %d streams", streams)
	}
}

func TestTheLibrariesFollowADomainOrAPrefix(t *testing.T) {
	t.Parallel()
	hub, leaf := leafOf(t, "", "")
	bot := pipelinetest.Start(t, pipeline.Config{NATSURL: hub.ClientURL(), Quiet: atOnce})
	conn, ctx := testkit.Connect(t, leaf.ClientURL()).Conn(), t.Context()
	for name, js := range map[string]jetstream.JetStream{
		"domain": must(jetstream.NewWithDomain(conn, "hub")),
		"prefix": must(jetstream.NewWithAPIPrefix(conn, "$JS.hub.API")),
		"dotted": must(jetstream.NewWithAPIPrefix(conn, "$JS.hub.API.")),
	} {
		producer, operator := must(ingest.NewProducer(js, "")), must(admin.New(js, ""))
		testkit.Eventually(t, "the leaf to reach the hub", func() bool { return errorOf(producer.Typing(ctx, name)) == nil && errorOf(operator.Status(ctx)) == nil })
		sent := must(producer.Send(ctx, name, ingest.Message{Text: "hi"}))
		expectReply(t, bot, name, "hi")
		must(producer.Edit(ctx, name, sent.ID, "hello"))
		must(operator.Conversations(ctx, admin.Page{}))
		testkit.Eventually(t, "the model's status through "+name, func() bool { // One that is not renewed expires.
			testkit.OK(t, journal.Log{JetStream: js, Namespace: names.Default}.SetModelStatus(ctx, journal.ModelStatus{State: name}))
			status, _ := operator.Status(ctx)
			return status.Model != nil && status.Model.State == name
		})
		testkit.OK(t, operator.Erase(ctx, name))
		useDocuments(t, must(gate.New(js, gate.Config{})))
	}
}

func TestAScanThatMayNotPullFailsInsteadOfFindingNothing(t *testing.T) {
	t.Parallel()
	node := configured(t, "", strings.Replace(documentedUsers(t), `"$JS.API.CONSUMER.MSG.NEXT.*.*"`, `"$JS.API.CONSUMER.MSG.NEXT.*.responder"`, 1))
	bot := pipelinetest.Start(t, pipeline.Config{NATSURL: urlFor("worker", node), Quiet: atOnce})
	expectAnswers(t, bot, "ann")
	expectError(t, errorOf(bot.Admin().Conversations(t.Context(), admin.Page{})), "CONSUMER.MSG.NEXT")
}
