package embedded

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// startTimeout is for the listener only: Start has recovered the streams by then.
const startTimeout = 10 * time.Second

// instance is one run of NATS, from a start to a shutdown.
type instance struct {
	nats *server.Server
	log  *serverLog
	conn *nats.Conn // takes the requests to overwrite
}

// launch starts an instance, and makes it the current one.
func (s *Server) launch() error {
	options, err := s.config.options()
	if err != nil {
		return err
	}
	if err := s.files.tidy(); err != nil {
		return fmt.Errorf("prepare the data folder: %w", err)
	}
	in := &instance{log: &serverLog{logger: s.logger, damage: map[string]damage{}}}
	if in.nats, err = server.NewServer(options); err != nil {
		return err
	}
	in.nats.SetLogger(in.log, false, false)
	in.nats.Start()
	if err := errors.Join(in.log.fatal(), in.log.failedWrite()); err != nil || !in.nats.ReadyForConnections(startTimeout) {
		in.shutDown()
		return errors.Join(errors.New("the embedded NATS server did not start"), err)
	}
	if err := s.dropStaged(); err != nil { // NATS has now finished any batch that a crash broke off.
		s.logger.Warn("could not remove a batch that an earlier run left in memory", "error", err)
	}
	if in.conn, err = nats.Connect("", nats.InProcessServer(in.nats), nats.Token(s.config.Token), nats.NoReconnect()); err == nil {
		err = s.files.serve(in.conn)
	}
	if err != nil {
		in.shutDown()
		return err
	}
	s.current.Store(in)
	return nil
}

func (in *instance) shutDown() {
	in.conn.Close()
	in.nats.Shutdown()
	in.nats.WaitForShutdown()
}

// trouble returns why this instance will never store a write again, or nil.
func (in *instance) trouble() error {
	if err := in.log.failedWrite(); err != nil {
		return err
	}
	if !in.nats.JetStreamEnabled() {
		return errors.New("JetStream has stopped, as it does when the disk is full or refuses access")
	}
	return nil
}
