package chat

import (
	"path"
	"slices"
	"strings"
)

var (
	textTypes = strings.Fields(`application/json application/x-ndjson application/xml application/yaml application/x-yaml application/toml
		application/csv application/sql application/javascript application/x-sh application/x-subrip message/rfc822`)
	textExtensions = strings.Fields(`.txt .md .markdown .rst .csv .tsv .log .json .jsonl .xml .yaml .yml .toml .ini .conf .html .css .srt .vtt .ics .vcf
		.sql .sh .py .js .go .rs .java .c .h .cpp .cs .rb .php`)
)

// HasContent reports whether it has its data or a URL, and not only a name.
func (a Attachment) HasContent() bool { return a.URL != "" || len(a.Data) > 0 }

// IsPDF reports whether its type is a PDF's. If the type says nothing, its name decides.
func (a Attachment) IsPDF() bool {
	mediaType := a.mediaType()
	return mediaType == "application/pdf" || mediaType == "application/x-pdf" || isVague(mediaType) && a.extension() == ".pdf"
}

// IsText reports whether its type is that of a text file. If the type says nothing, its name decides.
func (a Attachment) IsText() bool {
	mediaType := a.mediaType()
	if isVague(mediaType) {
		return slices.Contains(textExtensions, a.extension())
	}
	structured := strings.HasSuffix(mediaType, "+json") || strings.HasSuffix(mediaType, "+xml")
	return strings.HasPrefix(mediaType, "text/") || slices.Contains(textTypes, mediaType) || structured && !a.IsImage()
}

// isVague includes Excel's type, which Windows gives to every CSV file.
func isVague(mediaType string) bool {
	return mediaType == "application/octet-stream" || mediaType == "application/binary" || mediaType == "application/vnd.ms-excel"
}

func (a Attachment) mediaType() string {
	mediaType, _, _ := strings.Cut(a.Type, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

func (a Attachment) extension() string { return strings.ToLower(path.Ext(a.Name)) }
