package main

import (
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/klmsfile"
)

const (
	// progressAfter keeps short jobs quiet.
	progressAfter = 500 * time.Millisecond
	// progressFrames is how often the clock and Ctrl-C are looked at.
	progressFrames = 250
)

// A progress draws a bar on standard error once a job turns out to be long.
type progress struct {
	cmd         *cobra.Command
	started     time.Time
	done, total int64 // frames; a total of 0 is unknown
	bar         *progressbar.ProgressBar
}

func newProgress(cmd *cobra.Command, frames int64) *progress {
	return &progress{cmd: cmd, started: time.Now(), total: frames}
}

// watch counts the frames on their way to visit, and stops them on Ctrl-C.
func (p *progress) watch(visit klmsfile.Visitor) klmsfile.Visitor {
	return func(frame []byte) error {
		if p.done%progressFrames == 0 {
			if err := p.cmd.Context().Err(); err != nil {
				return err
			}
			p.draw()
		}
		p.done++
		return visit(frame)
	}
}

func (p *progress) draw() {
	if time.Since(p.started) < progressAfter {
		return
	}
	if p.bar == nil {
		total := p.total
		if total == 0 {
			total = -1 // a spinner
		}
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.cmd.ErrOrStderr()),
			progressbar.OptionSetDescription(p.cmd.Name()),
			progressbar.OptionSetWidth(30),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionThrottle(200*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(p.done) // The job matters more than its bar.
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
