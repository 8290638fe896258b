// Package cluster lets a room span servers, over core NATS.
//
// A [Node] is one server's connection. For each of its rooms it opens a [Room],
// which tells the other nodes who is here and what they say, and tells its [Host]
// the same of them. Nothing is stored or agreed on: each node speaks for its own
// participants, and whatever it stops repeating expires.
package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
)

const (
	heartbeat = time.Second
	// expiry is how long a node may be silent before it and its participants count as gone.
	expiry = 4 * time.Second
	// clockMemory outlasts any stall after which NATS could still deliver old messages.
	clockMemory = 10 * time.Minute

	reconnectWait = 250 * time.Millisecond
	writeTimeout  = time.Second
	// The queue to NATS, and each from it, drops what does not fit.
	queueMessages = 4096
	queueBytes    = 16 << 20
)

// Options configure a Node.
type Options struct {
	URLs []string
	NATS []nats.Option
	// Secret names the cluster, so that several can share a NATS server.
	Secret []byte
	// Answer replies to another node's [Node.Ask]. It must be quick.
	Answer func(question []byte) []byte
	Logger *zap.Logger
}

// Counters count a Node's messages since its start.
type Counters struct {
	BytesOut, BytesIn atomic.Int64 // subjects and payloads
	Unsent            atomic.Int64 // NATS was away or too slow
	Stale             atomic.Int64 // audio that came too late to play
}

// A Node is safe for concurrent use, and only Ask and Close ever wait for NATS.
type Node struct {
	Counters Counters

	options   Options
	id        nodeID
	prefix    string
	epoch     time.Time
	conn      *nats.Conn
	outbox    chan *nats.Msg
	connected atomic.Bool
	draining  atomic.Bool
	life      context.Context
	end       context.CancelFunc
	rooms     sync.WaitGroup
	running   sync.WaitGroup

	mu     sync.Mutex
	others map[nodeID]*other
	polls  map[uint64]*poll
}

type nodeID uint64

// An other is what a Node knows of another.
type other struct {
	clock    clock
	statusAt time.Duration
	status   status
}

// A status is a node's heartbeat.
type status struct {
	Serving  bool `json:"serving"` // false in its last
	Draining bool `json:"draining,omitempty"`
}

func (o *other) alive(now time.Duration) bool { return o.status.Serving && now-o.statusAt < expiry }

// Connect returns a Node, which keeps trying to reach NATS until it is closed.
func Connect(options Options) (*Node, error) {
	name := hmac.New(sha256.New, options.Secret)
	name.Write([]byte("cluster"))
	n := &Node{
		options: options, id: nodeID(rand.Uint64()), prefix: fmt.Sprintf("klms.v1.%.6x.", name.Sum(nil)), epoch: time.Now(),
		outbox: make(chan *nats.Msg, queueMessages), others: map[nodeID]*other{}, polls: map[uint64]*poll{},
	}
	var err error
	if n.conn, err = nats.Connect(strings.Join(options.URLs, ","), append(n.natsOptions(), options.NATS...)...); err != nil {
		return nil, fmt.Errorf("NATS: %w", err)
	}
	n.life, n.end = context.WithCancel(context.Background())
	n.subscribe(n.everyone(), n.receive)
	n.subscribe(n.inbox(n.id), n.receive)
	n.running.Go(n.pump)
	n.running.Go(n.beat)
	return n, nil
}

func (n *Node) natsOptions() []nats.Option {
	log := n.options.Logger
	var lastComplaint atomic.Value
	complain := func(_ *nats.Conn, err error) {
		if err != nil && lastComplaint.Swap(err.Error()) != err.Error() {
			log.Warn("NATS is failing; check --nats and its credentials. Calls within this node go on", zap.Error(err))
		}
	}
	connected := func(conn *nats.Conn) {
		n.connected.Store(true)
		lastComplaint.Store("")
		log.Info("connected to NATS", zap.String("address", conn.ConnectedAddr()), zap.String("subjects", n.prefix+">"))
		n.sendStatus()
	}
	return []nats.Option{
		nats.Name("klms"), nats.NoEcho(), nats.NoCallbacksAfterClientClose(),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(reconnectWait), nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.ReconnectBufSize(-1), // audio is not worth keeping for later
		nats.PingInterval(expiry / 2), nats.FlusherTimeout(writeTimeout),
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected), nats.ReconnectErrHandler(complain),
		nats.DisconnectErrHandler(func(conn *nats.Conn, err error) {
			n.connected.Store(false)
			complain(conn, err)
		}),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) { complain(conn, err) }),
	}
}

func (n *Node) everyone() string       { return n.prefix + "nodes" }
func (n *Node) inbox(id nodeID) string { return fmt.Sprintf("%snode.%x", n.prefix, uint64(id)) }
func (n *Node) now() time.Duration     { return time.Since(n.epoch) }

// subscribe hands a subject's messages to receive, in order, until unsubscribe.
func (n *Node) subscribe(subject string, receive func(envelope)) (unsubscribe func()) {
	subscription, err := n.conn.Subscribe(subject, func(m *nats.Msg) {
		n.Counters.BytesIn.Add(int64(len(m.Subject) + len(m.Data)))
		if e, ok := parseEnvelope(m.Data); ok {
			n.date(&e)
			receive(e)
		}
	})
	if err != nil {
		n.options.Logger.Error("cannot subscribe to NATS", zap.Error(err))
		return func() {}
	}
	// Both fail only once the connection is closed.
	_ = subscription.SetPendingLimits(queueMessages, queueBytes)
	return func() { _ = subscription.Unsubscribe() }
}

func (n *Node) date(e *envelope) {
	n.mu.Lock()
	defer n.mu.Unlock()
	sender := n.others[e.from]
	if sender == nil {
		sender = new(other)
		n.others[e.from] = sender
	}
	e.offset = sender.clock.offset(n.now(), e.sent)
}

// send takes a message that starts with n.header.
func (n *Node) send(subject string, message []byte) {
	select {
	case n.outbox <- &nats.Msg{Subject: subject, Data: message}:
	default:
		n.Counters.Unsent.Add(1)
	}
}

func (n *Node) sendJSON(subject string, of kind, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // the messages hold only strings and integers
	}
	n.send(subject, append(n.header(of, len(encoded)), encoded...))
}

// pump keeps a NATS server that has stopped reading from holding up a room.
func (n *Node) pump() {
	for {
		select {
		case m := <-n.outbox:
			n.publish(m)
		case <-n.life.Done():
			return
		}
	}
}

func (n *Node) publish(m *nats.Msg) {
	if n.conn.PublishMsg(m) != nil {
		n.Counters.Unsent.Add(1)
	} else {
		n.Counters.BytesOut.Add(int64(len(m.Subject) + len(m.Data)))
	}
}

func (n *Node) beat() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		n.sendStatus()
		select {
		case <-ticker.C:
		case <-n.life.Done():
			return
		}
		n.mu.Lock()
		maps.DeleteFunc(n.others, func(_ nodeID, o *other) bool { return n.now()-o.clock.heardAt > clockMemory })
		n.mu.Unlock()
	}
}

func (n *Node) sendStatus() {
	n.sendJSON(n.everyone(), statusKind, status{Serving: true, Draining: n.draining.Load()})
}

func (n *Node) receive(e envelope) {
	switch e.kind {
	case statusKind:
		n.noteStatus(e)
	case questionKind:
		n.answer(e)
	case answerKind:
		n.collect(e)
	default: // from a newer node
	}
}

func (n *Node) noteStatus(e envelope) {
	var s status
	if json.Unmarshal(e.body, &s) != nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	sender := n.others[e.from]
	if s.Serving && !sender.alive(n.now()) {
		n.sendStatus() // a newcomer need not wait for the next
	}
	sender.status, sender.statusAt = s, n.now()
}

// Drain tells the others not to send their participants here.
func (n *Node) Drain() {
	n.draining.Store(true)
	n.sendStatus()
}

// Connected reports whether NATS is within reach.
func (n *Node) Connected() bool { return n.connected.Load() }

// Others counts the other nodes, and those of them that take new participants.
func (n *Node) Others() (alive, ready int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, o := range n.others {
		if o.alive(n.now()) {
			if alive++; !o.status.Draining {
				ready++
			}
		}
	}
	return alive, ready
}

// Close says goodbye. Close the Rooms first.
func (n *Node) Close() {
	n.rooms.Wait()
	n.end()
	n.running.Wait()
	n.sendJSON(n.everyone(), statusKind, status{})
	for giveUp := n.now() + writeTimeout; len(n.outbox) > 0 && n.now() < giveUp; {
		n.publish(<-n.outbox)
	}
	n.conn.Close()
}
