//go:build !purego

package lowband

import "github.com/klms-voice/klms/codec/internal/dsp"

//go:noescape
func extendAVX2(p *paths, c *choice, predictions *dsp.Vector, prices *prices, wanted, forgiven float32)
