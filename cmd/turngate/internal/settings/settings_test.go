package settings

import (
	"slices"
	"testing"
)

func TestURLsKeepOnlyTheirHosts(t *testing.T) {
	for list, want := range map[string]string{
		"nats://a:4222, b:4222":         "nats://a:4222,b:4222",
		"nats://u:pw@a,t0ken@b":         "nats://(hidden)@a,(hidden)@b",
		"https://hooks.test/T1/pw?k=pw": "https://hooks.test/(hidden)?(hidden)",
		"nats://p/w@a":                  "(hidden)",
		"nats://p,w@a":                  "(hidden)",
	} {
		if got := redact(list, true); got != want {
			t.Errorf("%s shows as %s, want %s", list, got, want)
		}
	}
}

func TestUnknown(t *testing.T) {
	known := []Setting{{Name: "TURNGATE_QUIET"}, {Name: "TURNGATE_MAX_WAIT"}}
	got := Unknown([]string{"HOME=/", "TURNGATE_QUIET=1s", "TURNGATE_QUITE=1s", "TURNGATE_SERVICE_HOST=x", "turngate_max_wait=1s"}, known)
	want := []string{
		"TURNGATE_QUITE is not a setting, and is ignored; did you mean TURNGATE_QUIET?",
		"TURNGATE_SERVICE_HOST is not a setting, and is ignored; `turngate config` lists them",
		"turngate_max_wait is not a setting, and is ignored; did you mean TURNGATE_MAX_WAIT?",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
