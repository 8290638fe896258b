package sound

import "sync/atomic"

// A ring passes samples from one thread to one other, without locks.
type ring struct {
	samples        []float32
	written, taken atomic.Int64
}

func (r *ring) length() int { return int(r.written.Load() - r.taken.Load()) }

// write returns how many samples fitted.
func (r *ring) write(samples []float32) int {
	samples = samples[:min(len(samples), len(r.samples)-r.length())]
	n := copy(r.samples[r.written.Load()%int64(len(r.samples)):], samples)
	copy(r.samples, samples[n:])
	r.written.Add(int64(len(samples)))
	return len(samples)
}

// read returns how many samples there were.
func (r *ring) read(samples []float32) int {
	samples = samples[:min(len(samples), r.length())]
	n := copy(samples, r.samples[r.taken.Load()%int64(len(r.samples)):])
	copy(samples[n:], r.samples)
	r.taken.Add(int64(len(samples)))
	return len(samples)
}
