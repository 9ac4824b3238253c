package glob

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// nextMember finds a member of a set. That is a named class, a range or one character.
var nextMember = regexp.MustCompile(`(?s)^(?:(\[:[^\]]*:\])|(\\.|[^\\])(?:-(\\.|[^\\\]]))?)`)

// classes has the first and the last character of each range in a named class.
var classes = map[string]string{
	"[:alnum:]": "09AZaz", "[:alpha:]": "AZaz", "[:blank:]": "\t\t  ", "[:cntrl:]": "\x00\x1f\x7f\x7f",
	"[:digit:]": "09", "[:graph:]": "!~", "[:lower:]": "az", "[:print:]": " ~",
	"[:punct:]": "!/:@[`{~", "[:space:]": "\t\n\r\r  ", "[:upper:]": "AZ", "[:xdigit:]": "09AFaf",
}

// set translates the set whose opening bracket stood before pattern, and returns what follows the set.
func (s Syntax) set(pattern string) (expression, rest string, _ error) {
	expression, rest = "[", pattern
	if strings.IndexAny(pattern, "!^") == 0 {
		expression, rest = "[^/", pattern[1:]
	}
	var members strings.Builder
	for first := true; first || !strings.HasPrefix(rest, "]"); first = false { // A bracket that comes first is a member.
		found := nextMember.FindStringSubmatch(rest)
		if found == nil {
			return "", "", errors.New(`a [ is not closed; close it, or put \ before it`)
		}
		rest = rest[len(found[0]):]
		ends, err := s.rangesOf(found[1], found[2], found[3])
		if err != nil {
			return "", "", err
		}
		for i := 0; i < len(ends); i += 2 {
			members.WriteString(span(ends[i], min(ends[i+1], '/'-1)))
			members.WriteString(span(max(ends[i], '/'+1), ends[i+1]))
		}
	}
	if expression == "[" && members.Len() == 0 {
		return `[^\s\S]`, rest[1:], nil // Its only member was the slash.
	}
	return expression + members.String() + "]", rest[1:], nil
}

// rangesOf returns the first and the last character of each range in a member.
func (s Syntax) rangesOf(class, from, to string) ([]rune, error) {
	if class != "" {
		if classes[class] == "" {
			return nil, fmt.Errorf("%q is no class; use one such as [:digit:]", class)
		}
		return []rune(classes[class]), nil
	}
	first, _ := utf8.DecodeLastRuneInString(from)
	last, _ := utf8.DecodeLastRuneInString(from + to)
	if last < first && s == Search {
		return nil, fmt.Errorf("the range %q runs backwards; swap its ends", from+"-"+to)
	}
	return []rune{first, max(first, last)}, nil // Git takes a range that runs backwards for its first character.
}

// span writes a range for a regular expression, unless it is empty.
func span(first, last rune) string {
	if last < first {
		return ""
	}
	return fmt.Sprintf(`\x{%x}-\x{%x}`, first, last)
}
