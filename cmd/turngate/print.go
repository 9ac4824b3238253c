package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/turngate/turngate/internal/kit/text"
)

// show prints an answer as JSON if that was asked for, and otherwise with plain.
func show[T any](r remote, answer T, err error, plain func(T) error) error {
	switch {
	case err != nil:
		return err
	case r.json:
		return printJSON(r, answer)
	default:
		return plain(answer)
	}
}

func printJSON[T any](r remote, value T) error {
	encoder := json.NewEncoder(r.cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// print writes exact bytes to a pipe or a file, and harmless ones to a terminal.
func (r remote) print(s string) error {
	out := r.cmd.OutOrStdout()
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s = text.Printable(s)
	}
	_, err := io.WriteString(out, s)
	return err
}

// note prints to standard error, so that standard output is only content.
func (r remote) note(format string, args ...any) {
	r.cmd.PrintErrln(text.Printable(fmt.Sprintf(format, args...)))
}

// printPage prints rows, and how to get the next page.
func (r remote) printPage(rows string, next uint64) error {
	if next > 0 {
		defer r.note("For earlier ones add --before %d", next)
	}
	return r.print(rows)
}

func table[T any](header string, rows []T, format func(T) string) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(columns, header)
	for _, row := range rows {
		_, _ = fmt.Fprintln(columns, format(row))
	}
	_ = columns.Flush()
	return out.String()
}

// verbatim is the format of rows that are text already.
func verbatim(row string) string { return row }

const cellWidth = 100

func cell(s string) string { return text.Line(text.WithoutDirection(s), cellWidth) }

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
