package gather

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestAllThatIsWrittenArrivesInOrderBeforeTheClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c, want := Wrap(near, time.Minute), make([]byte, 5*mostPending)
		_, _ = rand.Read(want)
		go func() {
			defer func() { _ = c.Close() }()
			for rest, size := want, 1; len(rest) > 0; size *= 3 {
				n, err := c.Write(rest[:min(size, len(rest))])
				if err != nil {
					t.Error(err)
					return
				}
				rest = rest[n:]
			}
		}()
		if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %d of %d bytes, or other ones; %v", len(got), len(want), err)
		}
		if _, err := c.Write([]byte("late")); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a write after the close got %v", err)
		}
	})
}

func TestWritesThatQueueUpAreSentAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := Wrap(near, time.Minute)
		for _, text := range []string{"a", "b", "c", "d"} {
			_, _ = c.Write([]byte(text))
			synctest.Wait()
		}
		buffer := make([]byte, 10)
		for _, want := range []string{"a", "bcd"} {
			if n, err := far.Read(buffer); err != nil || string(buffer[:n]) != want {
				t.Errorf("got %q, %v; want %q", buffer[:n], err, want)
			}
		}
	})
}

func TestAPeerThatStopsReadingEndsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		c := Wrap(near, time.Minute)
		if n, err := c.Write(make([]byte, 3*mostPending)); n != 2*mostPending || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("it took %d bytes, and said %v", n, err)
		}
		if _, err := c.Read(make([]byte, 1)); err == nil {
			t.Error("its reader is not told")
		}
	})
}

func TestAPeerThatStopsReadingHoldsUpACloseOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		c, began := Wrap(near, time.Minute), time.Now()
		_, _ = c.Write([]byte("unread"))
		synctest.Wait()
		_ = c.Close()
		if took := time.Since(began); took != closeTime {
			t.Errorf("it took %v", took)
		}
	})
}
