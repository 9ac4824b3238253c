package models

import (
	"cmp"
	"mime"
	"regexp"
	"strings"

	"github.com/turngate/turngate/chat"
)

// audioFormat is a format's usual file extension. OpenAI tells a format by the file's name, and by nothing else.
type audioFormat string

// commonAudio has the formats that OpenAI's API takes, with their media types. Some other servers take more.
var commonAudio = map[audioFormat]string{
	"flac": "audio/flac", "m4a": "audio/mp4", "mp3": "audio/mpeg", "ogg": "audio/ogg", "wav": "audio/wav", "webm": "audio/webm",
}

// audioSignatures match a file's first bytes, as Latin-1.
var audioSignatures = []struct {
	format audioFormat
	start  *regexp.Regexp
}{
	{"ogg", regexp.MustCompile(`^OggS`)},
	{"flac", regexp.MustCompile(`^fLaC`)},
	{"wav", regexp.MustCompile(`(?s)^RIFF....WAVE`)},
	{"m4a", regexp.MustCompile(`(?s)^....ftyp`)},
	{"webm", regexp.MustCompile(`^\x1A\x45\xDF\xA3`)},
	{"amr", regexp.MustCompile(`^#!AMR`)},
	{"aac", regexp.MustCompile(`^\xFF[\xF0\xF1\xF8\xF9]`)},
	{"mp3", regexp.MustCompile(`^(ID3|\xFF[\xE2\xE3\xF2\xF3\xFA\xFB])`)},
}

// audioSubtypes has the subtypes that are not their own extension.
var audioSubtypes = map[string]audioFormat{
	"mpeg": "mp3", "mpeg3": "mp3", "mpeg-3": "mp3", "mpg": "mp3", "mpga": "mp3", "mp4": "m4a", "m4b": "m4a", "mp4a-latm": "m4a",
	"opus": "ogg", "oga": "ogg", "vorbis": "ogg", "wave": "wav", "vnd.wave": "wav", "pn-wav": "wav",
}

// audioFormatOf goes by the bytes if it knows them, since senders often give a codec, or a wrong type, in place of the container.
func audioFormatOf(audio chat.Attachment) audioFormat {
	const longestSignature = 12
	var start []rune
	for _, b := range audio.Data[:min(len(audio.Data), longestSignature)] {
		start = append(start, rune(b))
	}
	for _, signature := range audioSignatures {
		if signature.start.MatchString(string(start)) {
			return signature.format
		}
	}
	mediaType, _, _ := mime.ParseMediaType(audio.Type)
	subtype := strings.TrimPrefix(strings.TrimPrefix(mediaType, "audio/"), "x-")
	container := subtype[strings.LastIndexByte(subtype, '+')+1:] // As in audio/x-opus+ogg.
	return cmp.Or(audioSubtypes[container], audioFormat(container))
}

func (f audioFormat) isCommon() bool { return commonAudio[f] != "" }

func (f audioFormat) mediaType() string { return cmp.Or(commonAudio[f], "audio/"+string(f)) }
