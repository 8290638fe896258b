package codec_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The compiler fuses multiplications with additions on arm64 wherever a
// product is not rounded explicitly. Vectors only show those that they reach.
func TestNoArithmeticIsFused(t *testing.T) {
	const module = "github.com/klms-voice/klms/codec"
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags="+module+"/...=-S", module)
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
	listing, err := build.CombinedOutput()
	if err != nil || !strings.Contains(string(listing), "FMULS") {
		t.Fatalf("no listing: %v\n%.2000s", err, listing)
	}
	var places []string
	for _, match := range regexp.MustCompile(`\((\S+)\)\s+FN?M(?:ADD|SUB)[SD]`).FindAllStringSubmatch(string(listing), -1) {
		places = append(places, match[1])
	}
	slices.Sort(places)
	if len(places) > 0 {
		t.Errorf("products to wrap in float32():\n%s", strings.Join(slices.Compact(places), "\n"))
	}
}
