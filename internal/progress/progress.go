// Package progress shows how a long job is going: in place on a terminal, and as a line now and then in a log.
// Writing may fail unnoticed, since the job matters more.
package progress

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	// quietTime keeps short jobs from saying anything.
	quietTime = 500 * time.Millisecond
	// The gaps between a log's lines double, between these two.
	shortestGap = time.Second
	longestGap  = 10 * time.Second
)

// Columns is the width of the terminal that w is, or 0 for a file or a pipe.
func Columns(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			return columns
		}
	}
	return 0
}

// Status replaces a terminal's last line, and writes nothing to a log. "" clears the line.
func Status(w io.Writer, line string) {
	if width := Columns(w) - 1; width > 0 {
		fmt.Fprintf(w, "\r%-*.*s\r", width, width, line)
	}
}

// A Meter reports on one job. Defer Clear.
type Meter struct {
	w        io.Writer
	terminal bool
	started  time.Time
	logAt    time.Duration
	bar      *progressbar.ProgressBar
}

// New starts a job's clock.
func New(w io.Writer) *Meter {
	return &Meter{w: w, terminal: Columns(w) > 0, started: time.Now(), logAt: quietTime}
}

// Say reports the job's state in words.
func (m *Meter) Say(now time.Time, line string) {
	if elapsed := now.Sub(m.started); m.terminal {
		Status(m.w, line)
	} else if elapsed >= m.logAt {
		m.logAt = elapsed + min(max(elapsed, shortestGap), longestGap)
		fmt.Fprintln(m.w, line)
	}
}

// Advance reports how much of some audio the job has got through. A total of 0 is unknown.
func (m *Meter) Advance(now time.Time, job string, done, total time.Duration) {
	switch {
	case now.Sub(m.started) < quietTime:
	case total == 0:
		m.Say(now, fmt.Sprintf("%s: %v of audio", job, done.Round(time.Second)))
	case !m.terminal:
		m.Say(now, fmt.Sprintf("%s: %d %%", job, 100*done.Milliseconds()/max(total.Milliseconds(), 1)))
	default:
		if m.bar == nil {
			m.bar = progressbar.NewOptions64(int64(total),
				progressbar.OptionSetWriter(m.w),
				progressbar.OptionSetDescription(job),
				progressbar.OptionSetWidth(30),
				progressbar.OptionSetPredictTime(false),
				progressbar.OptionThrottle(200*time.Millisecond))
		}
		_ = m.bar.Set64(int64(done))
	}
}

// Clear takes the report off a terminal.
func (m *Meter) Clear() { Status(m.w, "") }
