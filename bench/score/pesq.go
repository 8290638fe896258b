package score

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
)

//go:embed worker.py
var workerSource string

// maxPESQSeconds keeps clear of the 50 utterances that the ITU's code has room for.
const maxPESQSeconds = 60

// A Scorer keeps one Python process for each core. It is safe for concurrent use.
type Scorer struct {
	workers []*worker
	idle    chan *worker
}

// NewScorer starts the Python named by $KLMS_PYTHON, or python3, which must
// have the pesq package.
func NewScorer() (*Scorer, error) {
	python := cmp.Or(os.Getenv("KLMS_PYTHON"), "python3")
	s := &Scorer{idle: make(chan *worker, runtime.GOMAXPROCS(0))}
	for range cap(s.idle) {
		w, err := startWorker(python)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("set KLMS_PYTHON to a Python that has the pesq package: %s: %w", python, err)
		}
		s.workers = append(s.workers, w)
		s.idle <- w
	}
	return s, nil
}

// Close ends the Python processes.
func (s *Scorer) Close() {
	for _, w := range s.workers {
		_ = w.stop()
	}
}

// PESQ is the wideband score (ITU-T P.862.2) of a 16 kHz recording.
func (s *Scorer) PESQ(original, output []int16) (float64, error) {
	return s.pesq(16000, original, output)
}

// NarrowbandPESQ is the narrowband score (ITU-T P.862.1) of an 8 kHz recording.
func (s *Scorer) NarrowbandPESQ(original, output []int16) (float64, error) {
	return s.pesq(8000, original, output)
}

func (s *Scorer) pesq(rate int, original, output []int16) (float64, error) {
	if len(original) != len(output) {
		return 0, fmt.Errorf("the output has %d samples and the original %d", len(output), len(original))
	}
	if len(original) > maxPESQSeconds*rate {
		return 0, fmt.Errorf("PESQ needs utterances of at most %d s", maxPESQSeconds)
	}
	w := <-s.idle
	defer func() { s.idle <- w }()
	for _, part := range []any{uint32(rate), uint32(len(original)), original, output} {
		if err := binary.Write(w.requests, binary.LittleEndian, part); err != nil {
			return 0, errors.Join(err, w.stop())
		}
	}
	answer, err := w.answer()
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseFloat(answer, 64)
	if err != nil {
		return 0, fmt.Errorf("PESQ gave no score: %s", answer)
	}
	return value, nil
}

type worker struct {
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
	stderr   bytes.Buffer
}

func startWorker(python string) (*worker, error) {
	w := &worker{process: exec.Command(python, "-c", workerSource)}
	w.process.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS=1")
	w.process.Stderr = &w.stderr
	var err error
	if w.requests, err = w.process.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := w.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.answers = bufio.NewReader(answers)
	if err := w.process.Start(); err != nil {
		return nil, err
	}
	_, err = w.answer()
	return w, err
}

func (w *worker) answer() (string, error) {
	line, err := w.answers.ReadString('\n')
	if err != nil {
		return "", cmp.Or(w.stop(), err)
	}
	return strings.TrimSpace(line), nil
}

func (w *worker) stop() error {
	_ = w.requests.Close()
	if err := w.process.Wait(); err != nil {
		return fmt.Errorf("PESQ's process ended: %w\n%s", err, bytes.TrimSpace(w.stderr.Bytes()))
	}
	return nil
}
