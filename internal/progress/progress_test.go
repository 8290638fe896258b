package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// logOf runs a job in virtual time, at ten times the speed of its audio.
func logOf(length, total time.Duration) string {
	var log strings.Builder
	m := New(&log)
	for elapsed := time.Duration(0); elapsed < length; elapsed += 10 * time.Millisecond {
		m.Advance(m.started.Add(elapsed), "job", 10*elapsed, total)
	}
	m.Clear()
	return log.String()
}

func TestALogGetsAFewWholeLines(t *testing.T) {
	assert.Empty(t, logOf(400*time.Millisecond, 4*time.Second))
	assert.Equal(t, "job: 1 %\njob: 3 %\njob: 6 %\njob: 12 %\njob: 24 %\njob: 44 %\njob: 64 %\njob: 84 %\n", logOf(50*time.Second, 500*time.Second))
	assert.Equal(t, "job: 5s of audio\njob: 15s of audio\n", logOf(2*time.Second, 0))
}
