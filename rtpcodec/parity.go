package rtpcodec

// Parity is a sliding-window linear code over GF(256). The start of each frame
// is split into a few small symbols, and each row of parity is a different
// weighted sum of all the symbols of the last few frames. Any n rows that arrive
// restore any n lost symbols, so the amount of parity can be set finely, and
// frames of unequal size waste nothing.

const (
	symbolBytes = 5
	// maxSymbols holds the largest core with its side information and its length.
	maxSymbols     = 15
	maxWindow      = 8
	maxRows        = 32
	windowShift    = 5
	maxParityBytes = 1 + maxWindow/2 + maxRows*symbolBytes
)

// A parity is in its wire form: the window and the number of rows, the number
// of symbols taken from each frame of the window, then the rows.
type parity []byte

// window is how many frames back the parity reaches.
func (p parity) window() int { return int(p[0]>>windowShift) + 1 }

func (p parity) rows() int { return int(p[0]%maxRows) + 1 }

func (p parity) headerSize() int { return 1 + (p.window()+1)/2 }

func (p parity) size() int { return p.headerSize() + p.rows()*symbolBytes }

// symbols is the number taken from the frame that lies age frames before the block.
func (p parity) symbols(age int) int { return int(p[(age+1)/2]>>(age%2*4)) & 0x0f }

func (p parity) setSymbols(age, n int) { p[(age+1)/2] |= byte(n) << (age % 2 * 4) }

func (p parity) row(i int) []byte { return p[p.headerSize()+i*symbolBytes:][:symbolBytes] }

// newParity starts an all-zero parity in buf.
func newParity(buf *[maxParityBytes]byte, window, rows int) parity {
	*buf = [maxParityBytes]byte{byte((window-1)<<windowShift | (rows - 1))}
	return buf[:parity(buf[:]).size()]
}

// add adds a frame's share to every row. Adding it again takes it out.
func (p parity) add(age int, frame []byte) {
	n := p.symbols(age)
	if n == 0 {
		return
	}
	var source [maxSymbols * symbolBytes]byte
	source[0] = byte(copy(source[1:n*symbolBytes], frame))
	for i := range p.rows() {
		row := p.row(i)
		for s, weight := range weights[age-1][i][:n] {
			addScaled(row, source[s*symbolBytes:][:symbolBytes], weight)
		}
	}
}

// symbolsFor is how many symbols hold so many bytes of a frame, after their length.
func symbolsFor(size int) int { return min((size+symbolBytes)/symbolBytes, maxSymbols) }

var (
	products [256][256]byte
	inverses [256]byte
	weights  [maxWindow][maxRows][maxSymbols]byte
)

func init() {
	const polynomial = 0x11d
	var powers [255]byte
	for i, x := 0, 1; i < len(powers); i++ {
		powers[i] = byte(x)
		if x <<= 1; x > 0xff {
			x ^= polynomial
		}
	}
	for i, a := range powers {
		inverses[a] = powers[(255-i)%255]
		for j, b := range powers {
			products[a][b] = powers[(i+j)%255]
		}
	}
	state := uint32(1)
	for age := range weights {
		for row := range weights[age] {
			for s := range weights[age][row] {
				state = state*1664525 + 1013904223
				weights[age][row][s] = byte(1 + state>>16%255)
			}
		}
	}
}

// addScaled adds weight times src to dst.
func addScaled(dst, src []byte, weight byte) {
	times := &products[weight]
	for i, b := range src[:len(dst)] {
		dst[i] ^= times[b]
	}
}
