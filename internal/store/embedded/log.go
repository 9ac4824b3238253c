package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// serverLog passes the server's log to slog. It keeps the fatal error and the first
// failed write, because the server tells nobody else of either as they happen.
type serverLog struct {
	logger *slog.Logger

	mu       sync.Mutex
	err      error
	writeErr error
	damage   map[string]damage // by stream
}

// damage is what the server has said of a stream in its log, and tells no client.
type damage struct {
	// reached is how far a consumer had read, if the stream ended before that when it was recovered.
	reached uint64
	// unreadable says that a consumer has met an entry whose bytes are damaged.
	unreadable bool
}

var (
	consumerAhead   = regexp.MustCompile(`consumer '\S+ > (\S+) > \S+' delivered sequence (\d+) past last`)
	entryUnreadable = regexp.MustCompile(`consumer '\S+ > (\S+) > \S+': malformed or corrupt`)
)

func (l *serverLog) noteDamage(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if found := consumerAhead.FindStringSubmatch(line); found != nil {
		reached, _ := strconv.ParseUint(found[2], 10, 64)
		l.damage[found[1]] = damage{reached: reached}
	} else if found := entryUnreadable.FindStringSubmatch(line); found != nil {
		l.damage[found[1]] = damage{reached: l.damage[found[1]].reached, unreadable: true}
	}
}

func (l *serverLog) takeDamage(stream string) damage {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.damage, stream)
	return l.damage[stream]
}

func (l *serverLog) Noticef(format string, v ...any) { l.log(slog.LevelDebug, format, v) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}

// Warnf takes a stream that could not be recovered for fatal, since a client would create it anew over its files.
func (l *serverLog) Warnf(format string, v ...any) {
	if strings.Contains(format, "Error recreating stream") {
		l.Fatalf(format, v...)
	}
	l.noteDamage(fmt.Sprintf(format, v...))
	l.log(slog.LevelWarn, format, v)
}

// Errorf looks for the words with which a stream, its files or a consumer refuse all further writes.
func (l *serverLog) Errorf(format string, v ...any) {
	line := fmt.Sprintf(format, v...)
	if strings.Contains(strings.ToLower(line), "critical write error") {
		l.mu.Lock()
		l.writeErr = cmp.Or(l.writeErr, errors.New(line))
		l.mu.Unlock()
	}
	l.noteDamage(line)
	l.log(slog.LevelError, format, v)
}

func (l *serverLog) failedWrite() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writeErr
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = fmt.Errorf(format, v...)
	l.log(slog.LevelError, format, v)
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *serverLog) log(level slog.Level, format string, v []any) {
	l.logger.Log(context.Background(), level, "embedded NATS", "says", fmt.Sprintf(format, v...))
}
