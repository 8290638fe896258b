package rtpcodec

import "github.com/klms-voice/klms/codec"

const (
	// keptFrames covers the windows of all the kept parities.
	keptFrames   = 32
	keptParities = 8
	// maxUnknowns and maxEquations bound the work that one packet can cause.
	maxUnknowns  = 64
	maxEquations = 80
)

// A repairer keeps what is needed to recover one talker's lost frames.
type repairer struct {
	frames   [keptFrames]keptFrame
	parities [keptParities]keptParity
	added    int // parities so far
}

type keptFrame struct {
	number int64
	valid  bool
	size   int
	data   [maxSymbols*symbolBytes - 1]byte
}

type keptParity struct {
	number int64 // of the first frame of its block
	data   [maxParityBytes]byte
}

func (r *repairer) slot(number int64) *keptFrame { return &r.frames[number&(keptFrames-1)] }

func (r *repairer) has(number int64) bool {
	f := r.slot(number)
	return f.valid && f.number == number
}

// forgotten reports whether a newer frame has taken this one's place.
func (r *repairer) forgotten(number int64) bool {
	f := r.slot(number)
	return f.valid && f.number > number
}

func (r *repairer) addFrame(number int64, data []byte) []byte {
	// The mark of an end may yet be followed by the real frame.
	if len(data) == 0 || r.forgotten(number) {
		return nil
	}
	f := r.slot(number)
	f.number, f.valid, f.size = number, true, copy(f.data[:], data)
	return f.data[:f.size]
}

// addParity keeps p, and reports whether it covers a frame that is missing.
func (r *repairer) addParity(number int64, p parity) (useful bool) {
	kept := &r.parities[r.added%keptParities]
	kept.number = number
	copy(kept.data[:], p)
	r.added++
	for age := 1; age <= p.window(); age++ {
		useful = useful || p.symbols(age) > 0 && !r.has(number-int64(age))
	}
	return useful
}

// A solver is a system of equations whose unknowns are the symbols of missing frames.
type solver struct {
	missing   []missingFrame
	unknowns  int
	equations int
	matrix    [maxEquations][symbolBytes + maxUnknowns]byte // a row of parity, then its weights
	pivots    [maxUnknowns]int                              // the equation that gives each unknown, or -1
}

type missingFrame struct {
	number          int64
	column, symbols int
}

// repair appends to frames those that the kept parities now determine.
func (s *solver) repair(r *repairer, frames []Frame, talker uint16) []Frame {
	s.missing, s.unknowns, s.equations = s.missing[:0], 0, 0
	for i := r.added - 1; i >= max(r.added-keptParities, 0); i-- {
		s.addEquations(r, r.parities[i%keptParities])
	}
	s.eliminate()
	for _, m := range s.missing {
		var source [maxSymbols * symbolBytes]byte
		if !s.solution(m, source[:]) || int(source[0]) >= m.symbols*symbolBytes {
			continue
		}
		if data := r.addFrame(m.number, source[1:1+source[0]]); len(data) > 0 {
			data = codec.Truncate(data, codec.Layers(data))
			frames = append(frames, Frame{Talker: talker, Number: m.number, Data: data, Recovered: true})
		}
	}
	return frames
}

// addEquations adds the rows of one parity, less the frames that are known.
func (s *solver) addEquations(r *repairer, kept keptParity) {
	p := parity(kept.data[:])
	var columns [maxWindow + 1]int // by age; 0 if the frame is known
	for age := 1; age <= p.window(); age++ {
		if number := kept.number - int64(age); p.symbols(age) > 0 && !r.has(number) {
			if r.forgotten(number) {
				return
			}
			if columns[age] = s.column(number, p.symbols(age)); columns[age] == 0 {
				return
			}
		}
	}
	if columns == [maxWindow + 1]int{} {
		return
	}
	for age := 1; age <= p.window(); age++ {
		if f := r.slot(kept.number - int64(age)); columns[age] == 0 {
			p.add(age, f.data[:f.size])
		}
	}
	for i := range min(p.rows(), maxEquations-s.equations) {
		equation := s.matrix[s.equations][:]
		s.equations++
		clear(equation)
		copy(equation, p.row(i))
		for age, column := range columns {
			if column != 0 {
				copy(equation[column:], weights[age-1][i][:p.symbols(age)])
			}
		}
	}
}

// column finds or makes room for a missing frame's unknowns, or returns 0.
func (s *solver) column(number int64, symbols int) int {
	for _, m := range s.missing {
		if m.number == number {
			if m.symbols != symbols {
				return 0
			}
			return m.column
		}
	}
	if s.unknowns+symbols > maxUnknowns {
		return 0
	}
	column := symbolBytes + s.unknowns
	s.unknowns += symbols
	s.missing = append(s.missing, missingFrame{number, column, symbols})
	return column
}

// eliminate brings the system to reduced row echelon form.
func (s *solver) eliminate() {
	width, rank := symbolBytes+s.unknowns, 0
	for unknown := range s.unknowns {
		column, row := symbolBytes+unknown, rank
		for row < s.equations && s.matrix[row][column] == 0 {
			row++
		}
		if row == s.equations {
			s.pivots[unknown] = -1
			continue
		}
		found := s.matrix[row]
		s.matrix[row] = s.matrix[rank]
		pivot := s.matrix[rank][:width]
		clear(pivot)
		addScaled(pivot, found[:], inverses[found[column]])
		for i := range s.equations {
			if weight := s.matrix[i][column]; i != rank && weight != 0 {
				addScaled(s.matrix[i][:width], pivot, weight)
			}
		}
		s.pivots[unknown] = rank
		rank++
	}
}

// solution writes a frame's symbols to dst, if the system determines them all.
func (s *solver) solution(m missingFrame, dst []byte) bool {
	for i := range m.symbols {
		unknown := m.column - symbolBytes + i
		if s.pivots[unknown] < 0 {
			return false
		}
		equation := &s.matrix[s.pivots[unknown]]
		for other, weight := range equation[symbolBytes:][:s.unknowns] {
			if weight != 0 && other != unknown {
				return false
			}
		}
		copy(dst[i*symbolBytes:], equation[:symbolBytes])
	}
	return true
}
