package botfile

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func TestValuesArriveWhole(t *testing.T) {
	t.Setenv("SECRET", "the host's")
	for text, want := range map[string]string{
		"A=1s":                          "1s",
		"\ufeffA=1s\r\n":                "1s",
		"export A = 1s  # why\n":        "1s",
		"A=":                            "",
		"A=to$KEN${SECRET}$(id)$":       "to$KEN${SECRET}$(id)$",
		`A="$5, $SECRET and \$6"`:       "$5, $SECRET and $6",
		`A='$5 \n "x"'`:                 `$5 \n "x"`,
		`A=You're "it", a#b`:            `You're "it", a#b`,
		`A={"temperature": 0.2}`:        `{"temperature": 0.2}`,
		`A="say \"hi\""`:                `say "hi"`,
		`A="C:\temp\\new\\"`:            `C:\temp\new\`,
		`A="one\ntwo"`:                  "one\ntwo",
		"A=\"one\r\n\r\n# it's\r\nB=\"": "one\n\n# it's\nB=",
		"A='voilà\n日本'\n":               "voilà\n日本",
	} {
		if got, err := Parse(text); err != nil || !slices.Equal(got, []Entry{{"A", want, 1}}) {
			t.Errorf("%q: got %+v, %v; want %q", text, got, err, want)
		}
	}
}

func TestACommentEndsAtEveryKindOfLineEnd(t *testing.T) {
	if got, err := Parse("# one\r# two\r\n# three\nA=1\r"); err != nil || !slices.Equal(got, []Entry{{"A", "1", 4}}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrorsNameALineAndQuoteNone(t *testing.T) {
	const before = "# a comment\nA=\"one\ntwo\"\n\n"
	for _, text := range []string{"secret", "secret\nB=1", "=secret", "B-C=secret", "B=\"secret\nC=1", "B=\"secret\nC=\"1\"", `B="a" secret`, "B=secret\xff", "B\x00=secret"} {
		if _, err := Parse(before + text); err == nil || !strings.HasPrefix(err.Error(), "line 5: ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAKubernetesVolumeIsReadThroughItsLinks(t *testing.T) {
	dir := t.TempDir()
	testkit.OK(t, os.Symlink("..data/acme.env", filepath.Join(dir, "acme.env")))
	testkit.OK(t, os.Symlink("ann@laptop.123", filepath.Join(dir, ".#acme.env")))
	for _, version := range []string{"..first", "..second"} {
		testkit.OK(t, os.Mkdir(filepath.Join(dir, version), 0o700))
		testkit.OK(t, os.WriteFile(filepath.Join(dir, version, "acme.env"), []byte(version), 0o600))
		testkit.OK(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
		testkit.OK(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		if got, err := Read(dir); err != nil || !maps.Equal(got, Folder{"acme": {Text: version}}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}

func TestOnlyWhatTwoLooksAgreeOnSettles(t *testing.T) {
	old, half, whole := File{Text: "old"}, File{Text: "ne"}, File{Text: "new"}
	applied := Folder{"writing": old, "written": old, "renaming": old, "renamed": old, "deleted": old}
	earlier := Folder{"writing": half, "written": whole, "renaming": old, "added": whole}
	later := Folder{"writing": whole, "written": whole, "renamed": whole, "added": whole, "adding": {}}
	want := Folder{"writing": old, "written": whole, "renaming": old, "renamed": old, "added": whole}
	if got := applied.Settle(earlier, later); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
