package models_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/outbound/models"
)

func TestAudioIsNamedAfterItsContainer(t *testing.T) {
	// It answers with the file's extension, and refuses those that OpenAI does.
	accepted := regexp.MustCompile(`filename="audio\.(flac|m4a|mp3|mp4|mpeg|mpga|oga|ogg|wav|webm)"`)
	server := endpoint(func(request string) (int, string) {
		if name := accepted.FindStringSubmatch(request); name != nil {
			return 200, `{"text":"` + name[1] + `"}`
		}
		return 400, problem("Invalid file format.", "")
	})
	transcriber := models.Transcriber{Provider: models.Provider{Client: &http.Client{Transport: server}, URL: &url.URL{Scheme: "http", Host: "model.invalid"}}}
	for _, c := range []struct{ mediaType, data, want string }{
		{"audio/x-opus+ogg", "?", "ogg"},
		{"audio/OGG; codecs=opus", "?", "ogg"},
		{"audio/x-pn-wav", "?", "wav"},
		{"audio/x-m4a", "?", "m4a"},
		{"audio/speex", "OggS\x00", "ogg"},
		{"audio/opus", "\x1a\x45\xdf\xa3", "webm"},
		{"audio/aac", "\x00\x00\x00\n" + "ftypM4A ", "m4a"},
		{"audio/ogg", "RIFF\xff\n\x00\x00WAVE", "wav"},
		{"audio/unknown", "\xff\xfb\x90", "mp3"},
		{"audio/mpeg", "\xff\xf1\x50", "the audio's format is aac"},
		{"audio/amr-wb", "#!AMR-WB\n", "the audio's format is amr"},
	} {
		got, err := transcriber.Transcribe(t.Context(), chat.Attachment{Type: c.mediaType, Data: []byte(c.data)})
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.mediaType, got, c.want)
		}
	}
}
