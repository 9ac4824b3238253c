package pipeline

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"
)

// ConfigFromEnv returns the settings of `turngate serve`: the TURNGATE_
// variables, over defaults that listen on loopback.
func ConfigFromEnv() (Config, error) {
	config := Config{HTTPAddr: "127.0.0.1:8080", NATSAddr: "127.0.0.1:4222", EchoDelay: time.Second}
	config.WhatsAppToken = os.Getenv("TURNGATE_WHATSAPP_TOKEN") // The default of DedupeWindow depends on it.
	config = config.withDefaults()
	err := envconfig.Process("", &config)
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		want := "a whole number"
		if strings.HasSuffix(bad.TypeName, "Duration") {
			want = "a duration with its unit, such as 500ms, 2s or 24h"
		} else if bad.TypeName == "bool" {
			want = "true or false"
		}
		return config, fmt.Errorf("%s is %q; set it to %s", bad.KeyName, bad.Value, want)
	}
	if err != nil {
		return config, err
	}
	// Checked now, since Start would take an explicit zero for the default.
	return config, config.validate()
}
