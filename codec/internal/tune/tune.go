package tune

import (
	"os"
	"strconv"
)

func F(name string, v float32) float32 {
	if s := os.Getenv(name); s != "" {
		f, err := strconv.ParseFloat(s, 32)
		if err != nil {
			panic(err)
		}
		return float32(f)
	}
	return v
}
func I(name string, v int) int { return int(F(name, float32(v))) }
