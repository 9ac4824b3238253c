package markup_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel/telegram"
)

func TestRepliesThatAreRenderedAtOnceDoNotAffectEachOther(t *testing.T) {
	const reply = "# Hi\n\n1. **a** _b_ ~~c~~ `d`\n- [x] [e][1] www.example.com\n\n> f\n\n| g | h |\n|---|---|\n| i | j |\n\n```go\nk\n```\n\n[1]: https://example.com"
	want := telegram.Service.Markup.Render(reply)
	var rendering sync.WaitGroup
	for range 8 {
		rendering.Go(func() {
			if got := telegram.Service.Markup.Render(reply); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	rendering.Wait()
}
