// Package codectest holds the bitstream's golden vectors. Every build of the
// decoder, and any other implementation, must play them to the same bits.
package codectest

import (
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
	"strings"
)

//go:embed vectors.txt
var vectors string

// A Vector is a stream and the hash of what one new decoder makes of it.
type Vector struct {
	Name string
	// Frames are in order. A nil one is lost, and an empty one is a pause.
	Frames [][]byte
	SHA256 [sha256.Size]byte
}

// Hash is the SHA-256 of pcm as little-endian samples.
func Hash(pcm []int16) [sha256.Size]byte {
	data, _ := binary.Append(nil, binary.LittleEndian, pcm) // a slice of integers always encodes
	return sha256.Sum256(data)
}

// Vectors returns the golden vectors. In vectors.txt each is a paragraph: its
// name, its hash, and then a line for each frame, in hex or "lost" or "pause".
func Vectors() (all []Vector) {
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(vectors, "\r", ""), "\n\n") {
		lines := strings.Fields(paragraph)
		v := Vector{Name: lines[0], SHA256: [sha256.Size]byte(unhex(lines[1]))}
		for _, line := range lines[2:] {
			switch line {
			case "lost":
				v.Frames = append(v.Frames, nil)
			case "pause":
				v.Frames = append(v.Frames, []byte{})
			default:
				v.Frames = append(v.Frames, unhex(line))
			}
		}
		all = append(all, v)
	}
	return all
}

func unhex(text string) []byte {
	data, err := hex.DecodeString(text)
	if err != nil {
		panic(err)
	}
	return data
}
