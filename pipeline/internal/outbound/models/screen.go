package models

import (
	"regexp"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/limits"
)

// previewer is the part of a [responder.Turn] that shows words and takes them back.
type previewer interface {
	Preview(words string)
	Retract()
	Watched() bool
}

// screen collects a streamed text, and previews the part that is plainly for the person. It keeps back what may become
// a tag or NO_REPLY. Once it has met one it shows no more, since only the whole text tells what that means.
type screen struct {
	to      previewer
	all     strings.Builder
	done    int    // how much has been shown or skipped
	closing string // the tag that ends the reasoning which is being skipped
	begun   bool   // some words have been shown
	stopped bool   // no more will be shown
}

// add takes the next piece of the text.
func (s *screen) add(piece string) error {
	s.all.WriteString(piece)
	if s.all.Len() > limits.ModelResponse {
		return errTooLarge
	}
	if s.stopped || !s.begun && !s.skipReasoning() {
		return nil
	}
	text := s.all.String()
	end, found := firstSign(text, s.done)
	words := text[s.done:end]
	switch {
	case found == endSign:
		s.to.Retract()
	case s.begun && words != "", strings.ContainsFunc(words, isLetterOrNumber): // Marks alone may be those around NO_REPLY.
		s.to.Preview(words)
		s.begun, s.done = true, end
	}
	s.stopped = found != noSign || !s.begun && len(words) > limits.ErrorText
	return nil
}

// pastFirstWords reports whether the first words have been shown, or none will be.
func (s *screen) pastFirstWords() bool { return s.begun || s.stopped }

// finish shows what was kept back, now that the answer is known.
func (s *screen) finish(answer string) {
	if rest := s.all.String()[s.done:]; s.begun && !s.stopped && strings.HasSuffix(answer, rest) {
		s.to.Preview(rest)
	}
}

// skipReasoning passes the blocks that the text begins with, and reports false while it is inside one.
func (s *screen) skipReasoning() bool {
	for text := s.all.String(); ; {
		if s.closing == "" {
			s.done = len(text) - len(trimLeft(text[s.done:]))
			m, opens := leadingMarker(text[s.done:])
			if !opens {
				return true
			}
			s.closing = m.closing
		}
		const mark = len("”") // Only what follows a tag shows whether it is quoted.
		end := endOfTag(text[s.done:], s.closing, func(before, after string) bool {
			return len(after) < mark || quoted(text[:s.done+len(before)], after)
		})
		if end < 0 {
			s.done = max(s.done, len(text)-len(s.closing)-mark)
			return false
		}
		s.done, s.closing = s.done+end, ""
	}
}

// sign is a tag, or NO_REPLY.
type sign int

const (
	noSign sign = iota
	// openingSign may begin reasoning.
	openingSign
	// endSign may make all before it reasoning, or silence.
	endSign
)

// noReplyStart matches as much of NO_REPLY as there is, up to the end of the text so far.
var noReplyStart = regexp.MustCompile(`(?i)^(?:(NO\\?_REPLY)|N(?:O\\?(?:_R?E?P?L?)?)?$)`)

// firstSign returns where the first sign begins from an offset on. If that is only the start of one, it is still noSign.
func firstSign(text string, from int) (int, sign) {
	for i, r := range text[from:] {
		at, rest := from+i, text[from+i:]
		if (r == 'n' || r == 'N') && !endsInWord(text[:at]) {
			if match := noReplyStart.FindStringSubmatch(rest); match != nil && match[1] != "" {
				return at, endSign
			} else if match != nil {
				return at, noSign
			}
		}
		if r != '<' && r != '[' && r != '◁' {
			continue
		}
		for _, m := range markers {
			switch {
			case hasPrefixFold(rest, m.closing):
				return at, endSign
			case hasPrefixFold(rest, m.opening):
				return at, openingSign
			case hasPrefixFold(m.closing, rest), hasPrefixFold(m.opening, rest):
				return at, noSign
			}
		}
	}
	return len(text), noSign
}

func endsInWord(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return isLetterOrNumber(last)
}

func hasPrefixFold(text, prefix string) bool {
	return strings.EqualFold(text[:min(len(text), len(prefix))], prefix)
}

func isLetterOrNumber(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// noteLoneClosingTag sets a model's flag if the text began with reasoning that only a closing tag marks.
func (s *screen) noteLoneClosingTag(opensInPrompt *atomic.Bool) {
	if !s.stopped || opensInPrompt.Load() {
		return
	}
	if text := withoutLeadingBlocks(s.all.String()); afterLoneClosingTag(text) != text {
		opensInPrompt.Store(true)
	}
}
