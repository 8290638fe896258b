// Package abwe estimates the high band's parameters from the low band.
package abwe

import (
	"github.com/klms-voice/klms/codec/internal/frame"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/mdct"
)

// An Extender estimates for one talker.
type Extender struct{}

// Learn takes a frame whose side information arrived.
func (e *Extender) Learn(*mdct.Spectrum, *frame.Frame) {}

// Estimate continues the top of the low band.
func (e *Extender) Estimate(_ *mdct.Spectrum, f *frame.Frame) (p highband.Parameters) {
	for i := range p.Intensities {
		p.Intensities[i] = highband.Reference(&f.Envelope.Signal, i/highband.Bands) - 3
	}
	return p
}
