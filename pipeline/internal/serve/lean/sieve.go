package lean

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostClues bounds how often a sieve reads a text.
const mostClues = 16

// sieve rules out texts that an expression cannot match, many times faster than the expression could.
type sieve struct {
	// clues are literal texts, one of which is in every match. With none, every text passes.
	clues []string
	// folds says that case may not matter, so the clues and the texts are compared in one case.
	folds bool
}

func sieveFor(expression *syntax.Regexp) sieve {
	var s sieve
	for _, literal := range literalsOf(expression) {
		s.clues = append(s.clues, string(literal.Rune))
		s.folds = s.folds || literal.Flags&syntax.FoldCase != 0
	}
	for i, clue := range s.clues {
		s.clues[i] = s.prepare(clue)
	}
	return s
}

// literalsOf returns parts of an expression, one of which is in every match, or nil if it finds no such parts.
func literalsOf(expression *syntax.Regexp) (literals []*syntax.Regexp) {
	switch op := expression.Op; {
	case op == syntax.OpLiteral:
		return []*syntax.Regexp{expression}
	case op == syntax.OpCapture, op == syntax.OpPlus, op == syntax.OpRepeat && expression.Min > 0:
		return literalsOf(expression.Sub[0])
	case op == syntax.OpConcat:
		for _, part := range expression.Sub {
			if found := literalsOf(part); shortest(found) > shortest(literals) {
				literals = found
			}
		}
	case op == syntax.OpAlternate:
		for _, choice := range expression.Sub {
			found := literalsOf(choice)
			literals = append(literals, found...)
			if found == nil || len(literals) > mostClues {
				return nil
			}
		}
	}
	return literals
}

// shortest returns the length of the shortest literal, or 0 if there is none.
func shortest(literals []*syntax.Regexp) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b *syntax.Regexp) int { return len(a.Rune) - len(b.Rune) }).Rune)
}

// prepare returns a text as [sieve.passes] takes it. It has the same lines.
func (s sieve) prepare(text string) string {
	if !s.folds {
		return text
	}
	folded := make([]byte, 0, len(text))
	for _, r := range text {
		switch {
		case r >= utf8.RuneSelf:
			folded = utf8.AppendRune(folded, lowestCase(r))
		case 'a' <= r && r <= 'z':
			folded = append(folded, byte(r-'a'+'A'))
		default:
			folded = append(folded, byte(r))
		}
	}
	return string(folded)
}

// lowestCase returns the lowest of the characters that an expression takes for r when it ignores case.
func lowestCase(r rune) rune {
	for {
		next := unicode.SimpleFold(r) // These rise, and then start over.
		if next <= r {
			return next
		}
		r = next
	}
}

// passes reports whether a prepared text may have a match.
func (s sieve) passes(prepared string) bool {
	return len(s.clues) == 0 || slices.ContainsFunc(s.clues, func(clue string) bool { return strings.Contains(prepared, clue) })
}
