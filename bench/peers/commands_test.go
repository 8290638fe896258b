//go:build (peers || corpus) && linux

package peers

import (
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
)

// A program is the klms command, in a folder of its own.
type program string

func build(b *testing.B) program {
	dir := b.TempDir()
	if output, err := exec.CommandContext(b.Context(), "go", "build", "-o", dir, "../../cmd/klms").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return program(dir)
}

// run returns the CPU seconds of one command, its start included.
func (p program) run(b *testing.B, args ...string) float64 {
	command := exec.CommandContext(b.Context(), filepath.Join(string(p), "klms"), args...)
	command.Dir = string(p)
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
}

// cpuSeconds is the CPU that this process spends on a job.
func cpuSeconds(run job) float64 {
	var before, after syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	must(0, run())
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()).Seconds()
}

// BenchmarkCommandsAgainstOpus runs the commands on all the speech as one WAV
// file. Opus codes the same audio in memory, with no program to start.
func BenchmarkCommandsAgainstOpus(b *testing.B) {
	klms, pcm := build(b), score.Join(must(score.Corpus("dev")), 0)
	must(0, audiofile.WriteAll(filepath.Join(string(klms), "in.wav"), pcm))
	klms.run(b, "encode", "in.wav", "all.klms")
	klms.run(b, "truncate", "--kbps", "32", "all.klms", "32.klms")
	klms.run(b, "truncate", "--kbps", "0", "all.klms", "core.klms")
	opus := newWorkload(pcm)

	best := slices.Repeat([]float64{math.Inf(1)}, 6)
	for b.Loop() {
		for i, seconds := range []float64{
			klms.run(b, "encode", "in.wav", "all.klms"), cpuSeconds(opus.opusEncode),
			klms.run(b, "decode", "32.klms", "out.wav"), cpuSeconds(opus.opusDecode),
			klms.run(b, "decode", "core.klms", "out.wav"), cpuSeconds(opus.opusDecode12),
		} {
			best[i] = min(best[i], seconds)
		}
	}
	b.Logf("%.0f s of speech, %s", float64(len(pcm))/codec.SampleRate, OpusVersion())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((best[0]+best[2])/(best[1]+best[3]), "×opus-encode+decode")
	b.ReportMetric(best[2]/best[3], "×opus-decode")
	b.ReportMetric(best[4]/best[5], "×opus-core+ABWE")
}
