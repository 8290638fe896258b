package loadtest

import (
	"sync"
	"time"

	"github.com/klms-voice/klms/jitter"
)

const (
	// harmfulLag, at both ends of a frame's path, uses up a listener's shortest buffer.
	harmfulLag = jitter.DefaultMinDelay / 2
	// limitedPercent of steps that late can explain as much concealment.
	limitedPercent = 0.1
)

// Generator says whether the load test's own clients kept up with real time.
type Generator struct {
	// Limited means that concealment and delay may be this machine's doing, not the server's.
	Limited     bool    `json:"limited"`
	LatePercent float64 `json:"late_percent"`
	WorstLagMs  float64 `json:"worst_lag_ms"`
}

// A lagMeter notes how late clients take their steps.
type lagMeter struct {
	mu            sync.Mutex
	steps, late   int64
	worst, lately time.Duration
}

func (m *lagMeter) note(lag time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps++
	if lag > harmfulLag {
		m.late++
	}
	m.worst, m.lately = max(m.worst, lag), max(m.lately, lag)
}

// takeWorst returns the worst lag since the last take.
func (m *lagMeter) takeWorst() (lag time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lag, m.lately = m.lately, 0
	return lag
}

// judgeGenerator goes by the worse side, since one late talker harms every
// listener.
func judgeGenerator(talkers, listeners *lagMeter) Generator {
	var g Generator
	for _, m := range []*lagMeter{talkers, listeners} {
		m.mu.Lock()
		g.LatePercent, g.WorstLagMs = max(g.LatePercent, percent(m.late, m.steps)), max(g.WorstLagMs, milliseconds(m.worst))
		m.mu.Unlock()
	}
	g.Limited = g.LatePercent > limitedPercent
	return g
}

func percent(part, whole int64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
