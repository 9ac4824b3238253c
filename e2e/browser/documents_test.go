package browser

import (
	"errors"
	"testing"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestDocumentsShowVersionsRefusalsAndWaste(t *testing.T) {
	t.Parallel()
	const path = "plans/<b>launch&more.md"
	bot := pipelinetest.Start(t, pipeline.Config{})
	first, err := bot.Gate().Create(t.Context(), path, []byte("venue\n"), gate.Options{Agent: "planner"})
	testkit.OK(t, err)
	put := func(agent string, tokens *int) error {
		_, err := bot.Gate().Put(t.Context(), path, []byte("venue\n<img src=x>\n"), gate.Options{Base: first.Version, Agent: agent, Tokens: tokens})
		return err
	}
	refuse := func(agent string, tokens *int) {
		t.Helper()
		if err := put(agent, tokens); !errors.Is(err, gate.ErrConflict) {
			t.Fatalf("got %v", err)
		}
	}
	testkit.OK(t, put("winner", nil))
	refuse("silent", nil)

	page := open(t, bot.URL()+"/#/documents")
	page.see(".tiles", "Tokens wastedunknown")
	refuse("loser", new(1200))
	page.enter("prefix", "plans/")
	page.see(".tiles", "Tokens wasted≥ 1,200")
	page.see("[aria-label='Hottest documents']", "2 of 4")
	page.expectToFitAPhone()

	page.press("[aria-label=Documents] a", path)
	page.see(".inspector", "Its base was not the current version")
	page.see(".inspector", "tokens wasted: 1,200")
	page.press(".trail button", "winner")
	page.see(".inspector .content", "venue\n<img src=x>")
	page.see(".inspector .added", "+<img src=x>")
	page.press(".trail button", "planner")
	page.until("document.querySelector('.content')?.textContent === 'venue\\n' && !document.querySelector('.diff, main img, main b')")

	page.goTo("#/documents?prefix=none")
	page.see(".notice", "No path begins with that prefix")
}
