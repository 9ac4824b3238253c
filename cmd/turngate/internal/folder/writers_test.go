package folder

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

// hold opens a file as a program does its log.
func (a *agent) hold(name string) (write func(line string), f *os.File) {
	f, err := os.OpenFile(a.path(name), os.O_WRONLY|os.O_APPEND, 0)
	testkit.OK(a.t, err)
	a.t.Cleanup(func() { _ = f.Close() })
	return func(line string) {
		_, err := f.WriteString(line)
		testkit.OK(a.t, err)
	}, f
}

func TestAPullWaitsForAProgramThatHoldsTheFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open")
	}
	srv, ann, bob := startTeam(t, files{"log": "start\n", "gone": "g\n"})
	write, log := ann.hold("log")
	_, gone := ann.hold("gone")
	bob.write(files{"log": "start\nbob\n"}).remove("gone").mustSync()
	ann.syncs("busy gone", "busy log")
	for _, line := range []string{"1\n", "2\n"} {
		write(line)
		ann.syncs("busy gone", "busy log")
	}
	srv.holds(files{"log": "start\nbob\n1\n2\n"})
	write("3\n")
	testkit.OK(t, log.Close())
	testkit.OK(t, gone.Close())
	ann.syncs("removed gone", "merged log")
	ann.holds(files{"log": "start\nbob\n1\n2\n3\n"})
	srv.holds(ann.files())
}

func TestWritesToAReplacedFileAreRescued(t *testing.T) {
	_, ann, bob := startTeam(t, files{"log": "start\n", "quiet": "q\n"})
	write, _ := ann.hold("log")
	bob.write(files{"log": "start\nbob\n", "quiet": "Q\n"}).mustSync()
	s, err := ann.open()
	testkit.OK(t, err)
	s.writerOf = func(string) writer { return unknownWriter }
	report, err := s.sync(t.Context())
	testkit.OK(t, err)
	testkit.OK(t, s.disk.Close())
	ann.reports(report, "pulled log", "pulled quiet")

	ann.syncs()
	write("1\n")
	ann.says("had it open", "conflict log")
	write("2\n")
	ann.syncs("conflict log")
	for name, content := range ann.files() {
		if strings.HasPrefix(name, "log.conflict-") && content == "start\n1\n2\n" {
			ann.remove(name)
		}
	}
	ann.syncs()
}
