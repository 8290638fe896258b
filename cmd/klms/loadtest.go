package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/klms-voice/klms/internal/atomicfile"
	"github.com/klms-voice/klms/internal/config"
	"github.com/klms-voice/klms/internal/loadtest"
	"github.com/klms-voice/klms/internal/progress"
)

type loadtestFlags struct {
	scenario      loadtest.Scenario
	scenarioFlags *pflag.FlagSet
	impaired      loadtest.Group

	configPath, audioFolder, reportPath string
	json                                bool
}

func newLoadtestCommand() *cobra.Command {
	f := loadtestFlags{impaired: loadtest.Group{Name: "impaired"}}
	f.scenarioFlags = f.scenario.Flags()
	cmd := &cobra.Command{
		Use:   "loadtest [URL] --talkers N --listeners N --duration DUR [flags]",
		Short: "Fill a room with real clients, and report what they heard",
		Long: "Run real WebRTC clients against the room at URL, or against a server of its own.\n" +
			"The duration starts when all have joined. The listeners' downlinks are the ones impaired.",
		Example: "  klms loadtest --talkers 3 --listeners 100 --duration 30s --loss 10 --impaired 33 --report report.html\n" +
			"  klms loadtest http://localhost:8080/r/lobby --config configs/loadtest/mixed-links.yaml",
		Args: func(cmd *cobra.Command, args []string) error { return exactArgs(min(len(args), 1))(cmd, args) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(cmd.Flags()); err != nil {
				return err
			}
			return f.run(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.AddFlagSet(f.scenarioFlags)
	f.impaired.AddFlags(flags)
	flags.Var(config.One(&f.impaired.Percent, "100", config.Percent), "impaired", "give that link to `PCT` percent of the listeners, and a clean one to the rest")
	flags.StringVar(&f.audioFolder, "audio", "", "say the WAV and FLAC files under `DIR` (default: a built-in synthetic clip)")
	flags.StringVar(&f.configPath, "config", "", "YAML scenario `F`; a flag overrides it")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON object")
	flags.StringVar(&f.reportPath, "report", "", "write a report with plots to `F.html`")
	return cmd
}

// complete makes the scenario from the file and then the flags.
func (f *loadtestFlags) complete(flags *pflag.FlagSet) error {
	s := &f.scenario
	if f.configPath != "" {
		if err := s.Load(f.configPath, f.scenarioFlags); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc([]string{"loss", "burst", "jitter", "link-kbps"}, flags.Changed):
		if s.Groups = nil; f.impaired.Percent > 0 && f.impaired.Link != (loadtest.Link{Burst: f.impaired.Burst}) {
			s.Groups = []loadtest.Group{f.impaired}
		}
	case flags.Changed("impaired"):
		return errors.New("--impaired needs a link to give: add --loss, --jitter or --link-kbps")
	}
	return s.Check()
}

func (f *loadtestFlags) run(cmd *cobra.Command, args []string) error {
	out, err := resultStream(cmd, f.reportPath, f.json)
	if err != nil {
		return err
	}
	var report *atomicfile.File
	if f.reportPath != "" { // first, so that a bad path does not cost a whole test
		if report, err = atomicfile.Create(f.reportPath); err != nil {
			return err
		}
		defer report.Discard()
	}
	result, err := f.measure(cmd, args)
	if err != nil {
		return err
	}
	err = printResult(out, f.json, result, result.Summary())
	if err == nil && report != nil {
		if err = result.WriteReport(report); err == nil {
			err = report.Commit()
		}
	}
	if err == nil && len(result.Failures) > 0 {
		err = errors.New("the load test failed: " + strings.Join(result.Failures, "; "))
	}
	return err
}

func (f *loadtestFlags) measure(cmd *cobra.Command, urls []string) (*loadtest.Result, error) {
	speech, err := loadtest.LoadSpeech(f.audioFolder)
	if err != nil {
		return nil, err
	}
	if len(urls) == 0 {
		url, stop, err := loadtest.Serve()
		if err != nil {
			return nil, err
		}
		defer stop()
		urls = []string{url}
	}
	s, meter := f.scenario, progress.New(cmd.ErrOrStderr())
	defer meter.Clear()
	return loadtest.Run(cmd.Context(), urls[0], s, speech, func(p loadtest.Progress) {
		line := fmt.Sprintf("%d of %d clients have joined", p.Joined, s.Talkers+s.Listeners)
		if p.Elapsed > 0 {
			line = fmt.Sprintf("%v of %v, %.2f %% concealed", p.Elapsed.Round(time.Second), s.Duration, p.ConcealedPercent)
		}
		meter.Say(time.Now(), line)
	})
}
