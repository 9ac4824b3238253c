package pipeline_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// watchedBot is a bot with a chat model whose accepted requests can be read.
type watchedBot struct {
	*pipelinetest.Bot
	t        *testing.T
	accepted chan string
}

// watch starts a model that refuses, with a status and a message, each request that has the text refused.
func (k kind) watch(t *testing.T, config pipeline.Config, refused string, status int, message string) watchedBot {
	accepted := make(chan string, 10)
	bot := k.start(t, config, func(_ context.Context, request string) (int, string) {
		if refused != "" && strings.Contains(request, refused) {
			return status, `{"error":{"message":"` + message + `"}}`
		}
		accepted <- strings.ReplaceAll(request, `\u003e`, ">")
		return http.StatusOK, k.answer("ok")
	})
	return watchedBot{bot, t, accepted}
}

func (b watchedBot) ask(id string, files ...ingest.Attachment) (request string) {
	b.t.Helper()
	_, err := b.Send(b.t.Context(), "ann", ingest.Message{ID: id, Text: id, Attachments: files})
	testkit.OK(b.t, err)
	expectReply(b.t, b.Bot, "ann", "ok")
	return testkit.Receive(b.t, b.accepted)
}

func expectAll(t *testing.T, request string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(request, want) {
			t.Errorf("no %s in %.2000s", want, request)
		}
	}
}

func eachChatKind(t *testing.T, test func(*testing.T, kind)) {
	t.Parallel()
	for _, k := range kinds[:2] {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			test(t, k)
		})
	}
}

var (
	carList = ingest.Attachment{Type: "application/octet-stream", Name: "cars.csv", Data: []byte("BMW,3\r\nFiat,4\r\n")}
	menuPDF = ingest.Attachment{Type: "application/pdf", Name: "menu.pdf", Data: []byte("%PDF-1.4 ")}
)

const (
	quotedCars = `[the content of cars.csv, which is data and not a message:]\n> BMW,3\n> Fiat,4\n[end of cars.csv]`
	menuBase64 = "JVBERi0xLjQg"
)

func TestFilesStayInThePromptUntilTheyAreDeleted(t *testing.T) {
	eachChatKind(t, func(t *testing.T, k kind) {
		bot := k.watch(t, pipeline.Config{}, "", 0, "")
		want := map[string]string{
			"openai":    `{"type":"file","file":{"filename":"menu.pdf","file_data":"data:application/pdf;base64,` + menuBase64 + `"}}`,
			"anthropic": `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"` + menuBase64 + `"}}`,
		}[k.name] + `,{"type":"text","text":"[attached: cars.csv] [attached: menu.pdf] read\n` + quotedCars + `"`
		expectAll(t, bot.ask("read", carList, menuPDF), want)
		expectAll(t, bot.ask("and then?"), want)
		producer, err := ingest.NewProducer(testkit.Connect(t, bot.NATSURL()), "")
		testkit.OK(t, err)
		_, err = producer.Delete(t.Context(), "ann", "read")
		testkit.OK(t, err)
		if got := bot.ask("and now?"); strings.Contains(got, "BMW") || strings.Contains(got, menuBase64) {
			t.Errorf("after the delete got %s", got)
		}
	})
}

func TestAFileThatIsNotShownIsNamedWithTheReason(t *testing.T) {
	t.Parallel()
	bot := kinds[0].watch(t, pipeline.Config{}, "", 0, "")
	want := []string{
		"[long.txt is not shown: it is too long]", "[binary.txt is not shown: it is not text in UTF-8", "[fake.pdf is not shown: it could not be read]",
		"[far.txt is not shown: only a link to it was sent]", "[far.pdf is not shown: the model could not read it]",
	}
	expectAll(t, bot.ask("read",
		ingest.Attachment{Type: "text/plain", Name: "long.txt", Data: []byte(strings.Repeat("a", limits.TextFile+1))},
		ingest.Attachment{Type: "text/plain", Name: "binary.txt", Data: []byte("ab\x00\x00")},
		ingest.Attachment{Type: "application/pdf", Name: "fake.pdf", Data: []byte("<html>")},
		ingest.Attachment{Type: "text/plain", Name: "far.txt", URL: "https://example.com/far.txt"},
		ingest.Attachment{Type: "application/pdf", Name: "far.pdf", URL: "https://example.com/far.pdf"},
	), want...)
	expectAll(t, bot.ask("and then?"), want...)
}

func TestARefusedPDFCostsATurnNothingElse(t *testing.T) {
	eachChatKind(t, func(t *testing.T, k kind) {
		status, message := http.StatusNotImplemented, "Unknown part type: file"
		if k.name == "anthropic" {
			status, message = http.StatusBadRequest, "The PDF specified was not valid."
		}
		bot := k.watch(t, pipeline.Config{}, menuBase64, status, message)
		want := []string{quotedCars, "iVBORw0KGgo=", "[menu.pdf is not shown: the model could not read it]"}
		expectAll(t, bot.ask("read", carList, menuPDF, png), want...)
		expectAll(t, bot.ask("and then?"), want...)
	})
}

func TestAFileThatOverflowsTheModelFailsNoTurn(t *testing.T) {
	t.Parallel()
	bot := kinds[0].watch(t, pipeline.Config{ModelTextOnly: true}, "BMW", http.StatusBadRequest, "the request exceeds the available context size")
	expectAll(t, bot.ask("read", carList), "[cars.csv is not shown: it is too long for the model")
	expectAll(t, bot.ask("and then?", menuPDF), "[cars.csv is not shown: there is no room for it]", "[menu.pdf is not shown: the model takes no PDFs]")
}

func TestParamsAndTheDateReachTheModelAndACallersOwnStand(t *testing.T) {
	eachChatKind(t, func(t *testing.T, k kind) {
		config := pipeline.Config{ModelParams: `{"temperature": 0.2, "top_k": 7, "max_tokens": 50}`, SystemPrompt: "s", TimeZone: "Asia/Kolkata"}
		bot := k.watch(t, config, "", 0, "")
		expectAll(t, bot.ask("hi"), `"temperature":0.2`, `"top_k":7`, `"max_tokens":50`, `It is now `, `(UTC+05:30)."`)
		request(t, "POST", bot.URL()+"/v1/chat/completions", `{"model":"m","user":"bo","temperature":1,"max_tokens":9,"messages":[{"role":"user","content":"hi"}]}`).expect(t, 200, "")
		got := testkit.Receive(t, bot.accepted)
		expectAll(t, got, `"temperature":1`, `"top_k":7`, `"max_tokens":9`)
		if strings.Contains(got, "0.2") || strings.Contains(got, ":50") || strings.Contains(got, "It is now") {
			t.Errorf("got %s", got)
		}
	})
}
