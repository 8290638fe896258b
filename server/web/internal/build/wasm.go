package main

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The opcodes that the build reads or writes.
const (
	opBlock    = 0x02
	opLoop     = 0x03
	opIf       = 0x04
	opEnd      = 0x0b
	opBr       = 0x0c
	opBrIf     = 0x0d
	opBrTable  = 0x0e
	opLocalGet = 0x20
	opLocalSet = 0x21
	opF32Load  = 0x2a
	opI32Const = 0x41
	opI64Const = 0x42
	opI32Eqz   = 0x45
	opI32GeU   = 0x4f
	opI64Add   = 0x7c
	opI32Wrap  = 0xa7

	noResult = 0x40 // the type of a block
)

// An instruction's numbers are its immediates, read as unsigned.
type instruction struct {
	op      byte
	numbers []int
	code    []byte
}

// negative is for a constant.
func (i instruction) negative() bool { return i.code[len(i.code)-1]&0x40 != 0 }

// optimize returns a module that does the same, faster.
func optimize(module []byte) []byte {
	const headerBytes, codeSection = 8, 10
	sections := reader(module)
	out := slices.Clone(sections.take(headerBytes))
	for len(sections) > 0 {
		id := sections.take(1)[0]
		section := sections.take(sections.number())
		if id == codeSection {
			functions := section
			section = appendNumber(nil, functions.number())
			for len(functions) > 0 {
				body := functions.take(functions.number())
				code := body
				code.numbers(2 * code.number()) // the count and type of each run of locals
				locals := body[:len(body)-len(code)]
				section = appendSized(section, slices.Concat(locals, directJumps(foldOffsets(code.instructions()))))
			}
		}
		out = appendSized(append(out, id), section)
	}
	return out
}

// A reader reads what Go's linker wrote, and panics at anything else.
type reader []byte

func (r *reader) take(n int) reader {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *reader) number() (n int) {
	for shift := 0; ; shift += 7 {
		digit := r.take(1)[0]
		if n |= int(digit&0x7f) << shift; digit < 0x80 {
			return n
		}
	}
}

func (r *reader) numbers(count int) []int {
	list := make([]int, count)
	for i := range list {
		list[i] = r.number()
	}
	return list
}

func (r *reader) instructions() (list []instruction) {
	for len(*r) > 0 {
		start := *r
		op := r.take(1)[0]
		numbers := r.immediates(op)
		list = append(list, instruction{op, numbers, start[:len(start)-len(*r)]})
	}
	return list
}

func (r *reader) immediates(op byte) []int {
	switch {
	case op == opBrTable:
		return r.numbers(r.number() + 1)
	case op == 0x11, 0x28 <= op && op <= 0x3e: // call_indirect, loads and stores
		return r.numbers(2)
	case opBlock <= op && op <= opIf, op == opBr, op == opBrIf, op == 0x10, // call
		opLocalGet <= op && op <= 0x24, 0x3f <= op && op <= opI64Const: // variables, the memory's size
		return r.numbers(1)
	case op == 0x43: // f32.const
		r.take(4)
	case op == 0x44: // f64.const
		r.take(8)
	case op == 0xfc: // conversions, memory.copy and memory.fill
		r.numbers(map[int]int{10: 2, 11: 1}[r.number()])
	case op > 0xc4:
		panic(fmt.Sprintf("unknown opcode %#x", op))
	}
	return nil
}

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSized(out, content []byte) []byte {
	return append(appendNumber(out, len(content)), content...)
}

// appendConstant appends i32.const, for an n that is not negative.
func appendConstant(out []byte, n int) []byte {
	for out = append(out, opI32Const); n >= 0x40; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n))
}

func startsWith(code []instruction, ops ...byte) bool {
	return slices.EqualFunc(code[:min(len(ops), len(code))], ops, func(i instruction, op byte) bool { return i.op == op })
}

func join(code []instruction) (out []byte) {
	for _, i := range code {
		out = append(out, i.code...)
	}
	return out
}
