package main

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// curves go to the codecs in order. Readers who cannot tell the colours apart have the shapes.
var curves = []struct {
	colour color.Color
	shape  draw.GlyphDrawer
	dashed bool
}{
	{color.RGBA{0x00, 0x5a, 0xb5, 0xff}, draw.CircleGlyph{}, false},
	{color.RGBA{0x56, 0xb4, 0xe9, 0xff}, draw.RingGlyph{}, true},
	{color.RGBA{0xd5, 0x5e, 0x00, 0xff}, draw.BoxGlyph{}, false},
	{color.RGBA{0xe6, 0x9f, 0x00, 0xff}, draw.SquareGlyph{}, true},
	{color.RGBA{0x00, 0x9e, 0x73, 0xff}, draw.PyramidGlyph{}, false},
	{color.Gray{0x55}, draw.CrossGlyph{}, false},
}

func newPlot(title, x, y string) *plot.Plot {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	return p
}

func drawChart(path string, results []result) error {
	var codecs []string
	points := map[string]plotter.XYs{}
	for _, r := range results {
		if !slices.Contains(codecs, r.codec) {
			codecs = append(codecs, r.codec)
		}
		if !r.offCurve {
			points[r.codec] = append(points[r.codec], plotter.XY{X: r.kbps, Y: r.PESQ})
		}
	}
	p := newPlot("Every point of a klms curve is cut from the same encoding", "Payload, kbit/s", "PESQ-WB")
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe0}, color.Gray{0xe0}
	p.Add(grid)
	for i, name := range codecs {
		line, marks, err := plotter.NewLinePoints(points[name])
		if err != nil {
			return err
		}
		style := curves[i]
		line.Color, line.Width, marks.Color, marks.Shape, marks.Radius = style.colour, 1.5, style.colour, style.shape, 3
		if style.dashed {
			line.Dashes = plotutil.Dashes(1)
		}
		p.Add(line, marks)
		p.Legend.Add(name, line, marks)
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, max(p.X.Max, 64)+2, min(p.Y.Min, 3)-0.05, 4.7
	p.X.Tick.Marker, p.Y.Tick.Marker = ticksEvery(8), ticksEvery(0.25)
	// Labels that start at their marks stay clear of them in a viewer with a wider font.
	p.Legend.Left, p.Legend.XOffs, p.Legend.YOffs, p.Legend.Padding = true, 12.5*vg.Centimeter, 12, 3
	return savePanels(path, 21*vg.Centimeter, 13*vg.Centimeter, p)
}

// savePanels stacks panels of one size, in the format that path's extension names.
func savePanels(path string, width, height vg.Length, panels ...*plot.Plot) error {
	const margin = 3 * vg.Millimeter
	canvas, err := draw.NewFormattedCanvas(width, height*vg.Length(len(panels)), strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: len(panels), Cols: 1, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin}
	for row, panel := range panels {
		panel.Draw(tiles.At(page, 0, row))
	}
	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil {
		return err
	}
	return os.WriteFile(path, picture.Bytes(), 0o666)
}

func ticksEvery(step float64) plot.TickerFunc {
	return func(low, high float64) []plot.Tick {
		var ticks []plot.Tick
		for value := math.Ceil(low/step) * step; value <= high; value += step {
			ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprint(value)})
		}
		return ticks
	}
}
