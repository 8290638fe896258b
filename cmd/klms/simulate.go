package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/audiofile"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/simulate"
)

// coreOnlyKbps is a cap that leaves nothing but the core.
const coreOnlyKbps = 1

type simulateFlags struct {
	simulate.Options
	lossPercent  float64
	patternPath  string
	rtt          time.Duration
	noProtection bool
	json         bool
}

func newSimulateCommand() *cobra.Command {
	var f simulateFlags
	cmd := &cobra.Command{
		Use:   "simulate [flags] IN OUT.wav",
		Short: "Hear a file as a listener on a bad link would",
		Long: "Send a file from one talker to one listener in virtual time, through the server's own\n" +
			"rate control and the real receive pipeline. The listener's downlink is the one impaired.",
		Example: "  klms simulate --kbps 32 --loss 10 speech.wav heard.wav\n  klms simulate --link-kbps 28 --json speech.wav heard.wav",
		Args:    inputAndOutput,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("kbps") && f.CapKbps == 0 {
				f.CapKbps = coreOnlyKbps // as in truncate
			}
			if err := f.complete(); err != nil {
				return err
			}
			out, err := resultStream(cmd, args[1], f.json)
			if err != nil {
				return err
			}
			r, err := simulateFile(cmd, args[0], args[1], f.Options)
			if err != nil {
				return err
			}
			return printResult(out, f.json, r, fmt.Sprintf(`rate    %.1f kbit/s of payload, %.1f on the wire
loss    %.2f %% of packets; %.2f %% of frames recovered, %.2f %% concealed
delay   %.0f ms, plus half the round trip
`, r.PayloadKbps, r.WireKbps, r.LostPercent, r.RecoveredPercent, r.ConcealedPercent, r.MeanDelayMs))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Float64Var(&f.CapKbps, "kbps", 0, "cap the mean payload, protection included, at `N` kbit/s; 0 leaves the core (default: no cap)")
	flags.Float64Var(&f.Link.Kbps, "link-kbps", 0, "a bottleneck of `N` kbit/s on IP bytes, with a 200 ms queue")
	flags.Float64Var(&f.lossPercent, "loss", 0, "lose `PCT` percent of the packets")
	flags.Float64Var(&f.Link.Burst, "burst", 1, "lose them in runs of `LEN` packets on average; 1 loses them independently")
	flags.StringVar(&f.patternPath, "loss-pattern", "", "file `F` with a string such as 0010 that repeats, 1 for each packet lost")
	flags.DurationVar(&f.Link.Jitter, "jitter", 0, "delay each packet at random by up to `DUR`")
	flags.DurationVar(&f.rtt, "rtt", simulate.DefaultRTT, "round trip `DUR` between server and listener")
	flags.Uint64Var(&f.Link.Seed, "seed", 1, "seed `N` of the link's randomness")
	flags.BoolVar(&f.noProtection, "no-protection", false, "add no parity, whatever the loss")
	flags.BoolVar(&f.DTX, "dtx", false, "send only silence descriptors in pauses")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON object")
	return cmd
}

// complete checks the flags, and fills in the options that follow from them.
func (f *simulateFlags) complete() (err error) {
	switch {
	case !(f.CapKbps >= 0 && f.CapKbps <= 1e9):
		return errors.New("--kbps must be 0 or more")
	case f.rtt < 0 || f.rtt > simulate.MaxRTT:
		return fmt.Errorf("--rtt must be from 0 to %v", simulate.MaxRTT)
	case f.Link.Jitter < 0 || f.Link.Jitter > simulate.MaxJitter:
		return fmt.Errorf("--jitter must be from 0 to %v", simulate.MaxJitter)
	}
	f.Link.Loss, f.Link.Delay = f.lossPercent/100, f.rtt/2
	if f.noProtection {
		f.Override = simulate.NoProtection
	}
	if f.patternPath != "" {
		text, err := os.ReadFile(f.patternPath)
		if err != nil {
			return err
		}
		if f.Link.Pattern, err = link.ParsePattern(text); err != nil {
			return fmt.Errorf("%s: %w", f.patternPath, err)
		}
	}
	return f.Link.Check()
}

func simulateFile(cmd *cobra.Command, inPath, outPath string, options simulate.Options) (simulate.Result, error) {
	in, err := audiofile.Open(inPath)
	if err != nil {
		return simulate.Result{}, err
	}
	defer in.Close()
	out, err := audiofile.Create(outPath)
	if err != nil {
		return simulate.Result{}, err
	}
	defer out.Discard()
	job := newJob(cmd, in.Samples())
	defer job.Clear()
	result, err := simulate.Run(job.reading(in.Read), out.Write, options)
	if err != nil {
		return result, err
	}
	return result, out.Commit()
}
