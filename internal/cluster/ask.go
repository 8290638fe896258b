package cluster

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"
)

const (
	answerTimeout = 2 * time.Second
	// partBytes keeps a part well within the 1 MiB that NATS takes by default.
	partBytes = 256 << 10
)

// A part is a question, or a piece of an answer.
type part struct {
	Poll uint64 `json:"poll"`
	Data []byte `json:"data"`
	More bool   `json:"more,omitempty"`
}

// A poll is a question that waits for its answers.
type poll struct {
	awaited map[nodeID][]byte // what each has sent so far
	answers [][]byte
	done    chan struct{}
}

// Ask puts a question to every other node. complete is false if NATS or a node did not answer in time.
func (n *Node) Ask(ctx context.Context, question []byte) (answers [][]byte, complete bool) {
	id, p := rand.Uint64(), &poll{awaited: map[nodeID][]byte{}, done: make(chan struct{})}
	n.mu.Lock()
	for node, o := range n.others {
		if o.alive(n.now()) {
			p.awaited[node] = nil
		}
	}
	alone := len(p.awaited) == 0
	n.polls[id] = p
	n.mu.Unlock()

	n.sendJSON(n.everyone(), questionKind, part{Poll: id, Data: question})
	if !alone {
		select {
		case <-p.done:
		case <-time.After(answerTimeout):
		case <-ctx.Done():
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.polls, id)
	return p.answers, len(p.awaited) == 0 && n.Connected()
}

// Tell is Ask without waiting for the answers.
func (n *Node) Tell(question []byte) { n.sendJSON(n.everyone(), questionKind, part{Data: question}) }

// answer ignores a question whose asker has given up, lest an order be carried out long after it failed.
func (n *Node) answer(e envelope) {
	var question part
	if json.Unmarshal(e.body, &question) != nil || n.lateness(e) > answerTimeout {
		return
	}
	for rest, more := n.options.Answer(question.Data), true; more; {
		size := min(len(rest), partBytes)
		more = size < len(rest)
		n.sendJSON(n.inbox(e.from), answerKind, part{question.Poll, rest[:size], more})
		rest = rest[size:]
	}
}

func (n *Node) lateness(e envelope) time.Duration { return n.now() - (e.sent + e.offset) }

func (n *Node) collect(e envelope) {
	var piece part
	if json.Unmarshal(e.body, &piece) != nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	p := n.polls[piece.Poll]
	if p == nil {
		return
	}
	answer, awaited := p.awaited[e.from]
	if !awaited {
		return
	}
	if answer = append(answer, piece.Data...); piece.More {
		p.awaited[e.from] = answer
		return
	}
	p.answers = append(p.answers, answer)
	if delete(p.awaited, e.from); len(p.awaited) == 0 {
		close(p.done)
	}
}
