package journal

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"strings"
	"testing"
)

func TestLargeFilesAreReadAsTheJSONDecoderReadsThem(t *testing.T) {
	t.Parallel()
	spelled := strings.NewReplacer(
		"LARGE", base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{0xff, 1}, 400_000)),
		"OTHER", strings.Repeat("QUJD", 5000),
	)
	for message, decodedApart := range map[string]int{
		`{"attachments": [{"data": "OTHER"}, {"data": "QQ=="}, {"data" : "LARGE", "name": "a"}], "text": "OTHER"}`: 2,
		`{"attachments": [{"data": "LARGE", "Data": "QQ=="}], "metadata": {"attachments": [{"data": "OTHER"}]}}`:   1,
		`{"attachments": [{"data": "\/\/\/\/LARGE"}, {"data": "OTHER"}]}`:                                          1,
		`{"attachments": [{"data": "LARGE"}] "text": "a"}`:                                                         1,
		`{"attachments": [{"data": "OTHER` + "\n" + `LARGE"}]}`:                                                    0,
		`{"attachments": [{"data": "LARGE`:                                                                         0,
	} {
		data := []byte(spelled.Replace(message))
		var want MessageJSON
		wantErr := parseObject(data, &want, example)
		got, err := ParseMessage(data)
		if _, files := decodeLargeFiles(data); len(files) != decodedApart || (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got.Message, want.Plain()) {
			t.Errorf("%s: %d files were decoded apart, with the error %v; want %d, %v and the same message", message, len(files), err, decodedApart, wantErr)
		}
	}
}
