package loadtest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A plot is lines over time, with every position in percent of its area, from the top left.
type plot struct {
	Title, Unit    string
	Lines          []line
	XTicks, YTicks []tick
}

type line struct {
	Name, Class string
	Points      string
	values      []float64
}

type tick struct {
	At    float64
	Label string
}

// newPlot draws each value as a step across the interval that ends at its time.
// The vertical axis reaches at least to least, so that noise looks small.
func newPlot(title, unit string, least float64, times []time.Duration, lines []line) plot {
	top, end := least, times[len(times)-1].Seconds()
	for _, l := range lines {
		for _, value := range l.values {
			top = max(top, value)
		}
	}
	spacing := tickSpacing(top)
	top = math.Ceil(top/spacing) * spacing

	p := plot{Title: title, Unit: unit, Lines: lines, XTicks: ticks(end, tickSpacing(end)), YTicks: ticks(top, spacing)}
	for i := range p.YTicks {
		p.YTicks[i].At = 100 - p.YTicks[i].At
	}
	for i, l := range lines {
		var points strings.Builder
		from := 0.0
		for j, value := range l.values {
			to, y := 100*times[j].Seconds()/end, 100-100*value/top
			fmt.Fprintf(&points, "%.2f,%.2f %.2f,%.2f ", from, y, to, y)
			from = to
		}
		p.Lines[i].Points = points.String()
	}
	return p
}

// tickSpacing is the round number that divides span into at most six parts.
func tickSpacing(span float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(span/6)))
	for _, factor := range []float64{1, 2, 5} {
		if span <= 6*factor*power {
			return factor * power
		}
	}
	return 10 * power
}

func ticks(span, spacing float64) (marks []tick) {
	for i := range int(span/spacing+roundingSlack) + 1 {
		value := float64(i) * spacing
		marks = append(marks, tick{100 * value / span, strconv.FormatFloat(value, 'g', 6, 64)})
	}
	return marks
}
