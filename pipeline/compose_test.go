package pipeline_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/turngate/turngate/pipeline"
)

// A name with no value is passed on only if it is set. With ${NAME}, it would be set to an empty string.
func TestComposePassesOnTheSettingsOfModelsAndWebhooks(t *testing.T) {
	t.Parallel()
	compose := string(must(os.ReadFile("../compose.yaml")))
	passed := regexp.MustCompile(`^TURNGATE_(MODEL|TRANSCRIBE|WEBHOOK)_`)
	for field := range reflect.TypeFor[pipeline.Config]().Fields() {
		if name := field.Tag.Get("envconfig"); passed.MatchString(name) && !strings.Contains(compose, " "+name+":\n") {
			t.Errorf("compose.yaml does not pass %s on", name)
		}
	}
}
