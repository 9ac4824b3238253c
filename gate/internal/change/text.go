package change

import "strings"

const byteOrderMark = "\uFEFF"

// lineEnding returns CRLF if every line ends in it, and otherwise LF.
func lineEnding(text string) string {
	if lines := strings.Count(text, "\n"); lines > 0 && lines == strings.Count(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func withCRLF(text string) string { return strings.ReplaceAll(withLF(text), "\n", "\r\n") }

// AppendLines adds text as whole lines, which end as the document's do.
func AppendLines(content, text string) string {
	text = strings.TrimSuffix(text, "\n") + "\n"
	if last := strings.TrimPrefix(content, byteOrderMark); last != "" && !strings.HasSuffix(last, "\n") {
		text = "\n" + text
	}
	if lineEnding(content) == "\r\n" {
		text = withCRLF(text)
	}
	return content + text
}
