package server

import (
	"context"
	"errors"
	"testing"
)

func TestFullQueueEndsTheSessionInsteadOfWaiting(t *testing.T) {
	ctx, fail := context.WithCancelCause(t.Context())
	s := socket{outgoing: make(chan *message, maxQueued), fail: fail}
	for n := range maxQueued + 1 {
		if ctx.Err() != nil {
			t.Fatalf("ended after %d messages", n)
		}
		s.send(new(message))
	}
	if err := context.Cause(ctx); !errors.Is(err, errNotReading) {
		t.Errorf("got %v", err)
	}
}
