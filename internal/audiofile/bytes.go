package audiofile

// WAV returns a short clip as the bytes of a WAV file.
func WAV(pcm []int16) []byte {
	file := wavHeader(uint32(2 * len(pcm)))
	for _, s := range pcm {
		file = le.AppendUint16(file, uint16(s))
	}
	return file
}
