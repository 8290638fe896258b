package dsp

// Noise is a generator of white noise, uniform between ±√3. Any value seeds it.
type Noise uint32

const (
	noiseStartBits = 12
	// MaxNoise is the most samples that one draw gives.
	MaxNoise = 160
)

var noiseTable = func() (table [1<<noiseStartBits + MaxNoise]float32) {
	var n Noise
	for i := range table {
		table[i] = float32(int32(n.step())>>8) * (1.7320508 / (1 << 23))
	}
	return table
}()

// Seed restarts the generator from the FNV-1a hash of data.
func (n *Noise) Seed(data []byte) {
	*n = 2166136261
	for _, b := range data {
		*n = (*n ^ Noise(b)) * 16777619
	}
}

func (n *Noise) step() uint32 {
	*n = *n*1664525 + 1013904223
	return uint32(*n)
}

// Draw returns a random stretch of one fixed table, which must not be changed.
func (n *Noise) Draw() *[MaxNoise]float32 {
	return (*[MaxNoise]float32)(noiseTable[n.step()>>(32-noiseStartBits):])
}
