package main

// foldOffsets moves a constant that is added to a float's address into the load,
// as Go does for integers.
func foldOffsets(code []instruction) (out []instruction) {
	for ; len(code) > 0; code = code[1:] {
		i := code[0]
		if startsWith(code, opI64Const, opI64Add, opI32Wrap, opF32Load) && !i.negative() {
			wrap, load := code[2], code[3]
			alignment, offset := load.numbers[0], load.numbers[1]+i.numbers[0]
			out, code = append(out, wrap), code[3:]
			i = instruction{opF32Load, []int{alignment, offset}, appendNumber([]byte{opF32Load, byte(alignment)}, offset)}
		}
		out = append(out, i)
	}
	return out
}
