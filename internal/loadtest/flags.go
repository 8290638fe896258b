package loadtest

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/klms-voice/klms/internal/config"
)

// Flags gives s its defaults, and returns the flags that set it. They are also the keys of a scenario's file.
func (s *Scenario) Flags() *pflag.FlagSet {
	f := config.NewSet()
	f.Var(config.One(&s.Talkers, "3", config.Between(1, maxClients)), "talkers", "`N` clients talk, all at once")
	f.Var(config.One(&s.Listeners, "10", config.Between(1, maxClients)), "listeners", "`N` clients only listen")
	f.DurationVar(&s.Duration, "duration", 10*time.Second, "talk for `DUR`")
	f.BoolVar(&s.NoDTX, "no-dtx", false, "send frames through pauses too")
	f.Uint64Var(&s.Seed, "seed", 1, "seed `N` of the links' randomness")
	f.Var(config.One(&s.Decode, "1", config.Between(0, maxClients)), "decode", "run the codec for `N` listeners on each kind of link")
	f.Var(config.Optional(&s.MinDelivered, config.Percent), "min-delivered", "fail if under `PCT` percent of the frames are delivered")
	f.Var(config.Optional(&s.MaxConcealed, config.Percent), "max-concealed", "fail if over `PCT` percent of the frames are concealed")
	f.Var(config.Optional(&s.MaxCleanConcealed, config.Percent), "max-clean-concealed", "fail if the clean listeners conceal over `PCT` percent")
	f.Var(config.Optional(&s.MaxDelay, config.Duration), "max-delay", "fail if the 99th percentile of delay is over `DUR`")
	return f
}

// AddFlags adds the flags that set l.
func (l *Link) AddFlags(f *pflag.FlagSet) {
	f.Float64Var(&l.LossPercent, "loss", 0, "lose `PCT` percent of the packets")
	f.Float64Var(&l.Burst, "burst", 0, "lose them in runs of `LEN` packets on average (default: independently)")
	f.DurationVar(&l.Jitter, "jitter", 0, "delay each packet at random by up to `DUR`")
	f.Float64Var(&l.Kbps, "link-kbps", 0, "a bottleneck of `N` kbit/s on IP bytes, with a 200 ms queue")
}

// Load sets from a YAML file the groups, and whichever of the flags from s.Flags were not given.
func (s *Scenario) Load(path string, flags *pflag.FlagSet) error {
	keys := config.NewSet()
	keys.AddFlagSet(flags)
	keys.Var(config.Records(&s.Groups, groupKeys, Group.check), "groups", "")
	switch count, err := config.FromFile(path, keys, new(Scenario).Flags()); {
	case err != nil:
		return err
	case count == 0:
		return fmt.Errorf("%s: the scenario is empty", path)
	}
	if err := s.checkGroups(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func groupKeys(g *Group, keys *pflag.FlagSet) {
	keys.StringVar(&g.Name, "name", "", "")
	keys.Float64Var(&g.Percent, "percent", 0, "")
	g.AddFlags(keys)
	keys.Var(config.Records(&g.Changes, changeKeys, Change.check), "changes", "")
}

func changeKeys(c *Change, keys *pflag.FlagSet) {
	keys.DurationVar(&c.At, "at", 0, "")
	c.AddFlags(keys)
}
