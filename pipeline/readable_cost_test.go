package pipeline_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

func textFile(name, content string) ingest.Attachment {
	return ingest.Attachment{Type: "text/plain", Name: name, Data: []byte(content)}
}

func TestAFileThatOverflowsTheModelCostsNoOtherFileAndNoLine(t *testing.T) {
	t.Parallel()
	const image = "iVBORw0KGgo="
	bot := kinds[0].watch(t, pipeline.Config{HistoryLines: new(6)}, "HUGE", http.StatusBadRequest, "the request exceeds the available context size")
	bot.ask("first")
	expectAll(t, bot.ask("read", textFile("big.log", "HUGE"), png), "[big.log is not shown: it is too long for the model", image)
	expectAll(t, bot.ask("this one", carList), quotedCars, image)
	expectAll(t, bot.ask("and then?"), quotedCars, image)

	bot = kinds[0].watch(t, pipeline.Config{HistoryLines: new(6)}, "HUGE", http.StatusBadRequest, "the request exceeds the available context size")
	bot.ask("first")
	bot.ask("second")
	bot.ask("read", textFile("big.log", "HUGE"))
	for i := range 3 {
		expectAll(t, bot.ask(fmt.Sprint("more ", i)), `"first"`)
	}
}

func TestAFileIsMeasuredAsItIsQuoted(t *testing.T) {
	t.Parallel()
	bot := kinds[0].watch(t, pipeline.Config{}, "", 0, "")
	files := []ingest.Attachment{textFile("blank.txt", strings.Repeat("\n", 5000)), textFile("old.csv", "M\xFCller")}
	_, err := bot.Send(t.Context(), "ann", ingest.Message{Author: strings.Repeat("a", 100), Attachments: files})
	testkit.OK(t, err)
	expectAll(t, testkit.Receive(t, bot.accepted), "[blank.txt is not shown: there is no room for it]", "> M\uFFFDller", "saving the file as UTF-8")
}

func TestTheEstimateOfAFileGoesByItsContent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file     ingest.Attachment
		textOnly bool
		want     int
	}{
		"a short text": {textFile("a.txt", "word"), false, 0},
		"a long text":  {textFile("a.txt", strings.Repeat("word", 20_000)), true, 20_000},
		"a PDF":        {ingest.Attachment{Type: "application/pdf", Data: []byte("%PDF-1.4 /Type /Pages /Type /Page /Type/Page /Type /Page")}, false, 6000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bot := kinds[0].start(t, pipeline.Config{ModelTextOnly: c.textOnly}, func(context.Context, string) (int, string) {
				return http.StatusOK, `{"choices":[{"message":{"content":"ok"}}]}`
			})
			js := testkit.Connect(t, bot.NATSURL())
			for turn, files := range [][]ingest.Attachment{{c.file}, nil} {
				_, err := bot.Send(t.Context(), "ann", ingest.Message{Text: "read", Attachments: files})
				testkit.OK(t, err)
				expectReply(t, bot, "ann", "ok")
				if got := recorded[journal.Outcome](t, js, "ann")[turn].Usage.Input; got < c.want || got > c.want+100 {
					t.Errorf("turn %d is estimated at %d tokens", turn, got)
				}
			}
		})
	}
}
