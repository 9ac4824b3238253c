package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/turngate/turngate/internal/kit/backoff"
)

const (
	lookEvery = 500 * time.Millisecond
	// giveUpAfter is how long the disk may refuse writes before the process is told to end.
	giveUpAfter = 5 * time.Minute
	// steadyAfter is how long a restarted server must work before its next failure counts as a new one.
	steadyAfter = 30 * time.Second

	// The trial write is as large as a message may be, and lies past the end of the largest block.
	trialBytes, trialOffset = 1 << 20, 8 << 20
)

// Supervise restarts the server whenever a write has failed, because NATS refuses all
// later ones until then. It returns nil when ctx ends, or earlier with the reason that it gave up.
func (s *Server) Supervise(ctx context.Context) error {
	var tries int
	var failing, restarted time.Time
	for wait := lookEvery; ; {
		if !backoff.Wait(ctx, wait) {
			return nil
		}
		cause := s.current.Load().trouble()
		if cause == nil {
			if time.Since(restarted) > steadyAfter {
				tries, wait = 0, lookEvery
			}
			continue
		}
		tries++
		if tries == 1 {
			failing = time.Now()
			s.logger.Error("the embedded NATS server could not write to its disk; it restarts once the disk takes writes again", "error", cause)
		}
		wait = backoff.Restart.Delay(tries)
		if err := s.restart(); err == nil {
			restarted = time.Now()
			s.logger.Info("the embedded NATS server has restarted")
		} else if time.Since(failing) > giveUpAfter {
			return fmt.Errorf("the embedded NATS server could not write to %s (%w), and could not restart for %v (%w); free or repair the disk, and start turngate again",
				s.config.Dir, cause, giveUpAfter, err)
		}
	}
}

// restart leaves the old server up for as long as the disk is bad, because it still serves reads.
func (s *Server) restart() error {
	if err := tryWrite(s.config.Dir); err != nil {
		return err
	}
	s.current.Load().shutDown()
	return s.launch()
}

func tryWrite(dir string) error {
	file, err := os.Create(filepath.Join(dir, "trial"))
	if err != nil {
		return err
	}
	_, err = file.WriteAt(make([]byte, trialBytes), trialOffset)
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}
