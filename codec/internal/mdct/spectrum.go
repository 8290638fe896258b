package mdct

// A Spectrum is one frame of one band, block after block.
type Spectrum [Blocks * Bins]float32

// Block returns the bins of a block.
func (s *Spectrum) Block(b int) *[Bins]float32 { return (*[Bins]float32)(s[b*Bins:]) }

// Group returns the bins of a group, counted through both blocks.
func (s *Spectrum) Group(i int) *[GroupBins]float32 { return (*[GroupBins]float32)(s[i*GroupBins:]) }

// AddToGroup adds gain times other to a group.
func (s *Spectrum) AddToGroup(i int, gain float32, other *Spectrum) {
	x, y := s.Group(i), other.Group(i)
	x[0], x[1] = x[0]+float32(gain*y[0]), x[1]+float32(gain*y[1])
	x[2], x[3] = x[2]+float32(gain*y[2]), x[3]+float32(gain*y[3])
}

// Energies returns the sum of the squares in each group.
func (s *Spectrum) Energies() (e Energies) {
	for i := range e {
		x := s.Group(i)
		e[i] = (float32(x[0]*x[0]) + float32(x[1]*x[1])) + (float32(x[2]*x[2]) + float32(x[3]*x[3]))
	}
	return e
}

// Energies has the energy of each group of a Spectrum.
type Energies [Blocks * Groups]float32

// Sum adds up a block's groups, from first to before end.
func (e *Energies) Sum(block, first, end int) (sum float32) {
	for _, energy := range e[block*Groups+first : block*Groups+end] {
		sum += energy
	}
	return sum
}

// Levels has, for each group of a Spectrum, log2 of an RMS amplitude.
type Levels [Blocks * Groups]float32

// Block returns the levels of a block.
func (l *Levels) Block(b int) *[Groups]float32 { return (*[Groups]float32)(l[b*Groups:]) }

// Mean is the mean of all levels.
func (l *Levels) Mean() (mean float32) {
	for _, level := range l {
		mean += level
	}
	return float32(mean * (1.0 / (Blocks * Groups)))
}
