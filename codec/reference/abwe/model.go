package abwe

import (
	"bytes"
	_ "embed"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// embedded is written by codec/reference/cmd/train.
//
//go:embed model.gob
var embedded []byte

// A Model estimates both envelopes of the high band.
type Model struct{ parameters }

type parameters struct {
	// Whitening has a row for each decorrelated feature: its weights, then its
	// offset. It lets diagonal Gaussians fit neighbouring subframes, which are much alike.
	Whitening       [][]float64
	Time, Frequency estimator
}

// Trained returns the model that ships with the package.
func Trained() (*Model, error) { return Load(bytes.NewReader(embedded)) }

// Load reads what Save wrote.
func Load(r io.Reader) (*Model, error) {
	var m Model
	return &m, gob.NewDecoder(r).Decode(&m.parameters)
}

// Save writes the model.
func (m *Model) Save(w io.Writer) error { return gob.NewEncoder(w).Encode(m.parameters) }

// Train fits a model to consecutive frames. codebookSize is a power of two.
func Train(frames []Frame, codebookSize int) (*Model, error) {
	if least := codebookSize * mixtureComponents; len(frames) < least {
		return nil, fmt.Errorf("training needs at least %d frames of 20 ms, and got %d", least, len(frames))
	}
	features, times, frequencies := columns(frames)
	var m Model
	var err error
	if m.Whitening, err = trainWhitening(features); err != nil {
		return nil, err
	}
	features = m.whiten(features)
	m.Time = trainEstimator(features, times, codebookSize)
	m.Frequency = trainEstimator(features, frequencies, codebookSize)
	return &m, nil
}

// Estimate returns the frames of a low band at 8 kHz, with the MMSE estimates of their envelopes.
func (m *Model) Estimate(low []float64) []Frame {
	frames := features(low)
	raw, _, _ := columns(frames)
	x := m.whiten(raw)
	times, frequencies := m.Time.estimate(x), m.Frequency.estimate(x)
	for i := range frames {
		frames[i].Time, frames[i].Frequency = times[i], frequencies[i]
	}
	return frames
}

// Smooth averages each frame's envelopes with those before them: the paper's equation 6.
func Smooth(frames []Frame) []Frame {
	mean := func(a, b []float64) []float64 {
		sum := floats.AddTo(make([]float64, len(a)), a, b)
		floats.Scale(0.5, sum)
		return sum
	}
	smoothed := make([]Frame, len(frames))
	for i, f := range frames {
		previous := frames[max(i-1, 0)]
		smoothed[i] = Frame{f.Features, mean(f.Time, previous.Time), mean(f.Frequency, previous.Frequency)}
	}
	return smoothed
}

func columns(frames []Frame) (features, times, frequencies [][]float64) {
	for _, f := range frames {
		features, times, frequencies = append(features, f.Features), append(times, f.Time), append(frequencies, f.Frequency)
	}
	return features, times, frequencies
}

// trainWhitening finds the principal components, and scales each to unit variance.
func trainWhitening(features [][]float64) ([][]float64, error) {
	data := mat.NewDense(len(features), len(features[0]), slices.Concat(features...))
	var components stat.PC
	if !components.PrincipalComponents(data, nil) || !(floats.Min(components.VarsTo(nil)) > 0) {
		return nil, errors.New("the training audio has too little variety")
	}
	var axes mat.Dense
	components.VectorsTo(&axes)
	centre, _ := trainCodebook(features, 1)
	var rows [][]float64
	for k, variance := range components.VarsTo(nil) {
		row := mat.Col(nil, k, &axes)
		floats.Scale(1/math.Sqrt(variance), row)
		rows = append(rows, append(row, -floats.Dot(row, centre[0])))
	}
	return rows, nil
}

func (m *Model) whiten(features [][]float64) [][]float64 {
	white := make([][]float64, len(features))
	for i, x := range features {
		for _, row := range m.Whitening {
			white[i] = append(white[i], floats.Dot(row[:len(x)], x)+row[len(x)])
		}
	}
	return white
}
