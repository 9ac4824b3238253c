package botfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/turngate/turngate/internal/limits"
)

// Suffix follows a bot's name in the name of its file.
const Suffix = ".env"

// File is what one look at a bot's file found. Files are equal if nothing has changed between two looks.
type File struct {
	Text       string
	Unreadable string // why there is no text
}

// Entries parses the file.
func (f File) Entries() ([]Entry, error) {
	if f.Unreadable != "" {
		return nil, errors.New(f.Unreadable)
	}
	return Parse(f.Text)
}

// Folder is the files of a folder, by the name of their bot.
type Folder map[string]File

// Read follows symbolic links, of which a Kubernetes volume is made. It leaves out
// hidden files, which are that volume's own or an editor's, and those with another suffix.
func Read(dir string) (Folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	folder := Folder{}
	for _, entry := range entries {
		name, isBot := strings.CutSuffix(entry.Name(), Suffix)
		if !isBot || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		text, err := readFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			folder[name] = File{Unreadable: err.Error()}
		} else {
			folder[name] = File{Text: text}
		}
	}
	return folder, nil
}

func readFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	// A named pipe would never end.
	if !info.Mode().IsRegular() || info.Size() > limits.BotFile {
		return "", fmt.Errorf("it is not a plain file of up to %d bytes", limits.BotFile)
	}
	text, err := os.ReadFile(path) //nolint:gosec // The operator names the folder.
	return string(text), err
}

// Settle returns f with each change on which two later looks agree. So a file that
// is half written, or missing for a moment while an editor replaces it, stays as it was.
func (f Folder) Settle(earlier, later Folder) Folder {
	settled := Folder{}
	maps.Copy(settled, f)
	maps.DeleteFunc(settled, func(name string, _ File) bool { return !earlier.has(name) && !later.has(name) })
	for name, file := range later {
		if earlier.has(name) && earlier[name] == file {
			settled[name] = file
		}
	}
	return settled
}

func (f Folder) has(name string) bool {
	_, ok := f[name]
	return ok
}
