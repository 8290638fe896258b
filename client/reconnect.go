package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/klms-voice/klms/internal/signal"
)

const (
	// After quietTime without audio the server is pinged, and it has pongTime to answer.
	// A change of network breaks a socket without closing it.
	quietTime = time.Second
	pongTime  = 2 * time.Second

	// The waits between tries are random, so that a crowd does not come back in step.
	firstWait = 50 * time.Millisecond
	lastWait  = time.Second
	// tryTime bounds one try, as far as the welcome.
	tryTime = 5 * time.Second
	// patience is how long a call may be without a connection.
	patience = time.Minute
)

// stayConnected replaces each connection that fails, and returns why the call ended.
func (c *Client) stayConnected() error {
	if c.options.NoReconnect {
		life := c.connection.Load().life
		<-life.Done()
		return context.Cause(life)
	}
	for {
		old := c.connection.Load()
		old.awaitTrouble()
		if cause := context.Cause(old.life); isFinal(cause) {
			return cause
		}
		if err := c.replace(old); err != nil {
			return err
		}
		c.reconnects.Add(1)
	}
}

// awaitTrouble returns when the connection has ended, is to move, or seems dead.
func (conn *connection) awaitTrouble() {
	ticker := time.NewTicker(quietTime)
	defer ticker.Stop()
	for {
		select {
		case <-conn.life.Done():
			return
		case <-conn.moves:
			return
		case <-ticker.C:
			if !conn.heard.Swap(false) && !conn.answers() {
				conn.end(errors.New("the server stopped answering"))
			}
		}
	}
}

func (conn *connection) answers() bool {
	ctx, cancel := context.WithTimeout(conn.life, pongTime)
	defer cancel()
	// Any other failure is the reader's to explain.
	return !errors.Is(conn.socket.Ping(ctx), context.DeadlineExceeded) || conn.heard.Load()
}

// replace joins again. A connection that still works is kept until the new one is welcomed.
func (c *Client) replace(old *connection) error {
	lastConnected := time.Now()
	for wait := firstWait; ; wait = min(wait+wait/4, lastWait) {
		err := c.tryAgain(old)
		if err == nil || isFinal(err) {
			return err
		}
		switch cause := context.Cause(old.life); {
		case cause == nil:
			lastConnected = time.Now()
		case isFinal(cause) && !isReplaced(cause):
			return cause
		case time.Since(lastConnected) > patience:
			return fmt.Errorf("%w; joining again failed for %v: %w", cause, patience, err)
		}
		sleep(c.life, wait/2+rand.N(wait/2))
	}
}

func (c *Client) tryAgain(old *connection) error {
	ctx, cancel := context.WithTimeout(c.life, tryTime)
	defer cancel()
	conn, err := c.join(ctx)
	if err != nil {
		return err
	}
	old.end(errors.New("the call moved"))
	return conn.awaitAudio(c.life)
}

// isFinal reports whether joining again would be of no use, or against someone's will.
func isFinal(err error) bool {
	r, refused := errors.AsType[*RefusalError](err)
	return refused && !r.Retry || errors.Is(err, ErrClosed)
}

func isReplaced(err error) bool {
	r, refused := errors.AsType[*RefusalError](err)
	return refused && r.Code == signal.Replaced
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
