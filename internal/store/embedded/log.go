package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
)

// serverLog passes the server's log to slog, and keeps its fatal error, which goes nowhere else.
type serverLog struct {
	logger *slog.Logger

	mu  sync.Mutex
	err error
}

func (l *serverLog) Noticef(format string, v ...any) { l.log(slog.LevelDebug, format, v) }
func (l *serverLog) Warnf(format string, v ...any)   { l.log(slog.LevelWarn, format, v) }
func (l *serverLog) Errorf(format string, v ...any)  { l.log(slog.LevelError, format, v) }
func (l *serverLog) Debugf(string, ...any)           {}
func (l *serverLog) Tracef(string, ...any)           {}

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
