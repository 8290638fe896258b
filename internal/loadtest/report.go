package loadtest

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
)

//go:embed report.html
var reportTemplate string

// reportColours is how many classes report.html has for groups.
const reportColours = 6

type reportGroup struct {
	Name, Link, Decoded, Class string
	Clip                       template.URL
}

// WriteReport writes one HTML page that needs no other file and runs no script.
func (r *Result) WriteReport(w io.Writer) error {
	page, err := template.New("report").Parse(reportTemplate)
	if err != nil {
		return err
	}
	groups := make([]reportGroup, len(r.Groups))
	for i, g := range r.Groups {
		groups[i] = reportGroup{Name: g.Name, Link: g.Link, Decoded: g.decoded(), Class: fmt.Sprint("group", i%reportColours)}
		if len(g.clip) > 0 {
			groups[i].Clip = template.URL("data:audio/wav;base64," + base64.StdEncoding.EncodeToString(audiofile.WAV(g.clip)))
		}
	}
	table := r.table()
	return page.Execute(w, map[string]any{
		"Started": r.started.UTC().Format("2 January 2006, 15:04 MST"), "Headline": r.headline(),
		"Failures": r.Failures, "Generator": r.Generator,
		"Heading": table[0], "Rows": table[1:], "Groups": groups, "Plots": r.plots(groups),
	})
}

func (r *Result) plots(groups []reportGroup) []plot {
	byGroup := func(title, unit string, least float64, value func(Figures) float64) plot {
		lines := make([]line, len(groups))
		for i, g := range groups {
			lines[i] = line{Name: g.Name, Class: g.Class}
			for _, figures := range r.Groups[i].timeline {
				lines[i].values = append(lines[i].values, value(figures))
			}
		}
		return newPlot(title, unit, least, r.times, lines)
	}
	lag := line{Name: "generator", Class: "generator"}
	for _, d := range r.lags {
		lag.values = append(lag.values, milliseconds(d))
	}
	return []plot{
		byGroup("Rate with headers", "kbit/s for each listener", 10, func(f Figures) float64 { return f.WireKbps }),
		byGroup("Layers", "for each talker", codec.MaxLayers, func(f Figures) float64 { return f.MeanLayers }),
		byGroup("Lost", "% of packets", 1, func(f Figures) float64 { return f.LostPercent }),
		byGroup("Recovered", "% of frames", 1, func(f Figures) float64 { return f.RecoveredPercent }),
		byGroup("Concealed", "% of frames", 1, func(f Figures) float64 { return f.ConcealedPercent }),
		byGroup("Median delay", "ms, mouth to ear", 100, func(f Figures) float64 { return float64(f.DelayP50Ms) }),
		byGroup("99th percentile of delay", "ms, mouth to ear", 100, func(f Figures) float64 { return float64(f.DelayP99Ms) }),
		newPlot("The generator's own lag", "ms at worst", 2*milliseconds(harmfulLag), r.times, []line{lag}),
	}
}
