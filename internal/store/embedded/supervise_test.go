package embedded

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestADiskThatStaysBadEndsTheServerWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s, err := Start(Config{Dir: dir}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer time.Sleep(time.Hour) // The server's last timers must fire before the bubble ends.
		// A folder in its place fails the trial write. NATS shuts JetStream down like this when the disk is full.
		if err := errors.Join(os.Mkdir(filepath.Join(dir, "trial"), 0o700), s.current.Load().nats.ShutdownJetStream()); err != nil {
			t.Error(err)
		}
		began := time.Now()
		err = s.Supervise(t.Context())
		if err == nil || !strings.Contains(err.Error(), "repair the disk") || s.Trouble() == nil || time.Since(began) < giveUpAfter {
			t.Errorf("it ended after %v with %v, and its trouble is %v", time.Since(began), err, s.Trouble())
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
}
