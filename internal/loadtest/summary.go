package loadtest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Summary describes a Result for a terminal, without its Failures.
func (r *Result) Summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", r.headline())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range r.table() {
		fmt.Fprintln(table, strings.Join(row, "\t")+"\t")
	}
	_ = table.Flush() // a Builder cannot fail
	text.WriteString("\n")
	for _, g := range r.Groups {
		fmt.Fprintf(&text, "%s: %s.%s\n", g.Name, g.Link, g.decoded())
	}
	fmt.Fprintf(&text, "\n%s\n", r.Generator)
	return text.String()
}

func (r *Result) headline() string {
	return fmt.Sprintf("%s and %s for %g s, after %.1f s of joining. %d of %d frames were delivered.",
		count(r.Talkers, "talker"), count(r.Listeners, "listener"), r.Seconds, r.JoinSeconds, r.FramesDelivered, r.FramesExpected)
}

// table has a heading, a row for each group, and their total if there are several.
func (r *Result) table() [][]string {
	rows := [][]string{{"group", "listeners", "payload", "layers", "lost", "delivered", "recovered", "concealed", "delay p50", "p99"}}
	add := func(name string, o Outcome) {
		rows = append(rows, []string{
			name, strconv.Itoa(o.Listeners), fmt.Sprintf("%.1f kbit/s", o.PayloadKbps), fmt.Sprintf("%.1f", o.MeanLayers),
			fmt.Sprintf("%.1f %%", o.LostPercent), fmt.Sprintf("%.2f %%", o.DeliveredPercent),
			fmt.Sprintf("%.2f %%", o.RecoveredPercent), fmt.Sprintf("%.3f %%", o.ConcealedPercent),
			fmt.Sprint(o.DelayP50Ms, " ms"), fmt.Sprint(o.DelayP99Ms, " ms"),
		})
	}
	for _, g := range r.Groups {
		add(g.Name, g.Outcome)
	}
	if len(r.Groups) > 1 {
		add("all", r.Outcome)
	}
	return rows
}

func (g GroupResult) decoded() string {
	switch len(g.DecodedLevels) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(" One listener decoded, and played at %.0f dBFS.", g.DecodedLevels[0])
	}
	return fmt.Sprintf(" %d listeners decoded; the quietest played at %.0f dBFS.", len(g.DecodedLevels), slices.Min(g.DecodedLevels))
}

func (g Generator) String() string {
	if !g.Limited {
		return fmt.Sprintf("The load generator kept up: at worst it ran %.0f ms late.", g.WorstLagMs)
	}
	return fmt.Sprintf("The load generator was the limit: its clients ran over %v late in %.2f %% of their steps, and %.0f ms at worst. "+
		"Concealment and delay may be its own doing. Use fewer clients, or a machine with idle cores.", harmfulLag, g.LatePercent, g.WorstLagMs)
}

func (g Group) describe() string {
	phases := []string{g.Link.describe()}
	for _, change := range g.Changes {
		phases = append(phases, fmt.Sprintf("from %v %s", change.At, change.describe()))
	}
	return strings.Join(phases, "; ")
}

func (l Link) describe() string {
	var faults []string
	if l.LossPercent > 0 && l.Burst > 1 {
		faults = append(faults, fmt.Sprintf("%g %% loss in bursts of %g", l.LossPercent, l.Burst))
	} else if l.LossPercent > 0 {
		faults = append(faults, fmt.Sprintf("%g %% loss", l.LossPercent))
	}
	if l.Jitter > 0 {
		faults = append(faults, fmt.Sprintf("%v of jitter", l.Jitter))
	}
	if l.Kbps > 0 {
		faults = append(faults, fmt.Sprintf("%g kbit/s", l.Kbps))
	}
	if len(faults) == 0 {
		return "not impaired"
	}
	return strings.Join(faults, ", ")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
