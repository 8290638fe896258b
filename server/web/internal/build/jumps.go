package main

// Go compiles a function to one loop, with a table at its top that leads to the
// segment of code which the variable pc names. So a goroutine can resume after any
// call. But every branch also sets pc and goes through that table:
//
//	loop  block block block  br_table pc  end SEGMENT  end SEGMENT  end SEGMENT  end
//
// A codec wakes for a moment in each frame, on a processor that has forgotten
// where those indirect jumps lead. This file makes them direct: a jump forward
// leaves a block, and a jump back repeats a loop of its own. Then pc is zero,
// except on the way into the middle of a function or of a loop.

import "slices"

// pc is the number of that variable.
const pc = 0

// A step is an instruction of a segment, or the three that make a jump.
type step struct {
	instruction
	depth  int // of the segment's own blocks around it
	target int // the segment that it jumps to, or -1
}

// A label is an open block, which ends where the segments from first to last
// begin, or an open loop over them.
type label struct {
	loop        bool
	first, last int
}

type function struct {
	table    []int // the segment for each value of pc
	segments [][]step
	loopEnds map[int]int // the last segment of the loop that starts at one
	labels   []label
	out      []byte
}

// directJumps encodes a function. One without the loop and the table stays as it is.
func directJumps(code []instruction) []byte {
	table := slices.IndexFunc(code, func(i instruction) bool { return i.op == opBrTable })
	loop := slices.IndexFunc(code, func(i instruction) bool { return i.op == opLoop })
	if loop < 0 || table < loop {
		return join(code)
	}
	f := function{table: code[table].numbers, loopEnds: map[int]int{}, out: join(code[:loop])}
	rest := f.readSegments(code[table+2:], table-loop-2)
	f.nestLoops()
	f.writeSegments(0, len(f.segments)-1)
	return append(f.out, join(rest)...)
}

// readSegments returns the code that follows them.
func (f *function) readSegments(code []instruction, count int) []instruction {
	f.segments = make([][]step, count)
	for at, depth := 0, 0; at < count; code = code[1:] {
		s := step{code[0], depth, -1}
		switch {
		case s.op == opEnd && depth == 0:
			at++
			continue
		case s.op == opEnd:
			depth--
		case s.op == opBlock, s.op == opLoop, s.op == opIf:
			depth++
		case startsWith(code, opI32Const, opLocalSet, opBr) && code[1].numbers[0] == pc:
			if s.target, code = f.table[s.numbers[0]], code[2:]; s.target <= at {
				f.loopEnds[s.target] = at
			}
		}
		f.segments[at] = append(f.segments[at], s)
	}
	return code
}

// nestLoops stretches each loop over those that start within it.
func (f *function) nestLoops() {
	for first := range f.segments {
		for inner := first + 1; inner <= f.loopEnds[first]; inner++ {
			f.loopEnds[first] = max(f.loopEnds[first], f.loopEnds[inner])
		}
	}
}

// writeSegments writes the function, or the body of a loop, in parts that are each a segment or an inner loop.
func (f *function) writeSegments(first, last int) {
	var parts []label
	for at := first; at <= last; at = parts[len(parts)-1].last + 1 {
		if end, loops := f.loopEnds[at]; loops && !slices.Contains(f.labels, label{true, at, end}) {
			parts = append(parts, label{true, at, end})
		} else {
			parts = append(parts, label{false, at, at})
		}
	}
	for _, part := range slices.Backward(parts) {
		f.open(opBlock, label{false, part.first, part.last})
	}
	f.out = append(f.out, opLocalGet, pc, opI32Eqz, opBrIf, 0)
	for i := len(parts) - 1; i > 0; i-- { // Go enters a loop at its last part, the condition
		f.out = appendConstant(append(f.out, opLocalGet, pc), slices.Index(f.table, parts[i].first))
		f.out = appendNumber(append(f.out, opI32GeU, opBrIf), i)
	}
	for _, part := range parts {
		f.close()
		if part.loop {
			f.open(opLoop, part)
			f.writeSegments(part.first, part.last)
			f.close()
		} else {
			f.writeSegment(part.first)
		}
	}
}

func (f *function) writeSegment(at int) {
	f.setPC(0)
	for _, s := range f.segments[at] {
		switch {
		case s.target >= 0:
			i := slices.IndexFunc(f.labels, func(l label) bool {
				return l.loop && l.first == s.target || !l.loop && l.first <= s.target && s.target <= l.last
			})
			if f.labels[i].first != s.target {
				f.setPC(s.numbers[0])
			}
			f.out = appendNumber(append(f.out, opBr), s.depth+i)
		case (s.op == opBr || s.op == opBrIf) && s.numbers[0] >= s.depth: // out of the function, to unwind the stack
			f.out = appendNumber(append(f.out, s.op), s.depth+len(f.labels))
		default:
			f.out = append(f.out, s.code...)
		}
	}
}

func (f *function) setPC(value int) { f.out = append(appendConstant(f.out, value), opLocalSet, pc) }

func (f *function) open(op byte, l label) {
	f.out, f.labels = append(f.out, op, noResult), slices.Insert(f.labels, 0, l)
}

func (f *function) close() { f.out, f.labels = append(f.out, opEnd), f.labels[1:] }
