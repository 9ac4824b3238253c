package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/serve/httpapi"
)

// httpServer serves the API on a listener of its own.
type httpServer struct {
	url    string
	server *http.Server
	ended  chan error
}

func startHTTP(ctx context.Context, c Config, handler http.Handler) (*httpServer, error) {
	listener, err := listen(ctx, c.HTTPAddr, "set TURNGATE_HTTP_ADDR to a free port")
	if err != nil {
		return nil, err
	}
	h := &httpServer{url: "http://" + listener.Addr().String(), ended: make(chan error, 1), server: httpapi.NewServer(handler, c.MaxConnections)}
	h.server.ErrorLog = slog.NewLogLogger(c.Logger.Handler(), slog.LevelWarn)
	go func() { h.ended <- h.server.Serve(listener) }()
	return h, nil
}

// run returns when serving fails, or else after ctx ends and the requests under way have.
func (h *httpServer) run(ctx context.Context) error {
	select {
	case err := <-h.ended:
		return err
	case <-ctx.Done():
		return h.stop(ctx)
	}
}

func (h *httpServer) stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.NATSTimeout)
	defer cancel()
	err := h.server.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = h.server.Close()
	}
	if served := <-h.ended; !errors.Is(served, http.ErrServerClosed) {
		return served
	}
	return err
}
