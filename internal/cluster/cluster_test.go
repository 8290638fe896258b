package cluster

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/testnats"
	"github.com/klms-voice/klms/rtpcodec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 5*time.Millisecond, what)
}

// connect starts a Node that answers a question with 1,000 copies of it.
func connect(t *testing.T, nats *testnats.Server, secret string) *Node {
	n, err := Connect(Options{
		URLs: []string{nats.URL()}, Secret: []byte(secret), Logger: zap.NewNop(),
		Answer: func(question []byte) []byte { return bytes.Repeat(question, 1000) },
	})
	require.NoError(t, err)
	t.Cleanup(n.Close)
	return n
}

// A witness is a Room with a Host that notes what it is told.
type witness struct {
	*Room
	leave func()

	mu     sync.Mutex
	guests map[*visit]signal.Participant
	heard  []int64
}

type visit struct{ *witness }

func open(t *testing.T, n *Node, name string, people ...string) *witness {
	w := &witness{guests: map[*visit]signal.Participant{}}
	w.Room = n.Open(name, w)
	w.leave = sync.OnceFunc(w.Close)
	t.Cleanup(w.leave)
	for i, key := range people {
		w.Announce(signal.Participant{ID: uint16(i + 1), Key: key}, time.Now())
	}
	return w
}

func (w *witness) Admit(who signal.Participant, _ time.Time) Guest {
	v := &visit{w}
	v.Update(who)
	return v
}

func (*witness) SetPinned([]string) {}

func (v *visit) Update(who signal.Participant) { v.locked(func() { v.guests[v] = who }) }
func (v *visit) Leave()                        { v.locked(func() { delete(v.guests, v) }) }
func (v *visit) Relay(frames []rtpcodec.Frame, _ uint8) {
	v.locked(func() { v.heard = append(v.heard, frames[0].Number) })
}

func (w *witness) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *witness) sees(keys ...string) func() bool {
	return func() bool {
		var listed []string
		w.locked(func() {
			for _, who := range w.guests {
				listed = append(listed, who.Key)
			}
		})
		slices.Sort(listed)
		return slices.Equal(listed, slices.Sorted(slices.Values(keys)))
	}
}

func (w *witness) say(number int64) {
	w.Publish(1, []rtpcodec.Frame{{Number: number, Data: []byte{1}}}, 0)
}

func TestRoomNamesAreData(t *testing.T) {
	t.Parallel()
	nats := testnats.Start(t)
	a, b, foreign := connect(t, nats, "ours"), connect(t, nats, "ours"), connect(t, nats, "theirs")
	names := []string{"a", "a.b", "a.*", "a.>", "*", ">", "a b", "a\r\nPUB x 0", ""}
	var talkers, listeners []*witness
	for _, name := range names {
		open(t, foreign, name, "from another cluster")
		talkers, listeners = append(talkers, open(t, a, name, "in "+name)), append(listeners, open(t, b, name))
	}
	for i, name := range names {
		eventually(t, "the room is shared", func() bool {
			talkers[i].say(int64(i))
			listeners[i].mu.Lock()
			defer listeners[i].mu.Unlock()
			return len(listeners[i].heard) > 0
		})
		eventually(t, "it lists its own talker", listeners[i].sees("in "+name))
	}
	for i, w := range listeners {
		w.locked(func() { assert.Equal(t, []int64{int64(i)}, slices.Compact(w.heard), "room %q", names[i]) })
	}
}

func TestFramesStayHomeUntilAnotherNodeHasTheRoom(t *testing.T) {
	t.Parallel()
	nats := testnats.Start(t)
	a, b := connect(t, nats, ""), connect(t, nats, "")
	talker, loud := open(t, a, "r", "Ada"), slices.Repeat([]rtpcodec.Frame{{Data: make([]byte, 250)}}, 1000)
	open(t, b, "other", "Bo")
	eventually(t, "it is connected", a.Connected)
	talker.Publish(1, loud, 0)
	listener := open(t, b, "r")
	eventually(t, "the room is shared", listener.sees("Ada"))
	assert.Less(t, a.Counters.BytesOut.Load(), int64(100_000))

	listener.leave()
	eventually(t, "it is no longer shared", func() bool { return !talker.shared.Load() })
}

func TestNodesWaitForNATS(t *testing.T) {
	t.Parallel()
	nats := testnats.Start(t)
	nats.Stop()
	a, b := connect(t, nats, ""), connect(t, nats, "")
	first, second := open(t, a, "r", "Ada", "Bo"), open(t, b, "r", "Cy")
	_, complete := a.Ask(t.Context(), nil)
	assert.False(t, complete)
	nats.Resume()
	eventually(t, "they meet", func() bool { return first.sees("Cy")() && second.sees("Ada", "Bo")() })

	nats.Stop()
	eventually(t, "the loss is noticed", func() bool { return !a.Connected() })
	first.Withdraw(1)
	first.Announce(signal.Participant{ID: 3, Key: "Di"}, time.Now())
	nats.Resume()
	eventually(t, "what was missed is made good", second.sees("Bo", "Di"))
}

func TestRosterAndAnswersLargerThanANATSMessage(t *testing.T) {
	t.Parallel()
	nats := testnats.Start(t)
	a, b := connect(t, nats, ""), connect(t, nats, "")
	var keys []string
	for i := range 5000 {
		keys = append(keys, strings.Repeat("k", 250)+strconv.Itoa(i))
	}
	open(t, a, "r", keys...)
	eventually(t, "everyone is listed", open(t, b, "r").sees(keys...))

	question := bytes.Repeat([]byte("why"), 400)
	eventually(t, "the answer comes whole", func() bool {
		answers, complete := a.Ask(t.Context(), question)
		return complete && len(answers) == 1 && bytes.Equal(answers[0], bytes.Repeat(question, 1000))
	})
}

// Whatever news is lost, the roster is right once a heartbeat and a roll have got through.
func TestRostersConvergeAfterAnyLoss(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		sender, listener := offline(), offline()
		truth := map[uint16]string{}
		deliver := func(loss float64) {
			for sender.tell(false); len(sender.node.outbox) > 0; {
				if e, _ := parseEnvelope((<-sender.node.outbox).Data); random.Float64() >= loss {
					listener.peers.receive(e)
				}
			}
		}
		for step := range 30 {
			if id := uint16(1 + random.IntN(5)); truth[id] == "" {
				truth[id] = strconv.Itoa(step)
				sender.Announce(signal.Participant{ID: id, Key: truth[id]}, time.Unix(int64(step), 0))
			} else {
				delete(truth, id)
				sender.Withdraw(id)
			}
			sender.rollDue = sender.rollDue || random.IntN(10) == 0
			deliver(0.1)
		}
		deliver(0)
		sender.rollDue = listener.peers.review()
		deliver(0)
		require.True(t, listener.sees(slices.Collect(maps.Values(truth))...)(), "seed %d", seed)
		require.False(t, listener.peers.review(), "seed %d", seed)
	}
}

func TestClockSeesThroughStallsAndFollowsDrift(t *testing.T) {
	var c clock
	const skew, frame = 1000 * time.Hour, 20 * time.Millisecond
	lateness := func(now, sent time.Duration) time.Duration { return now - (sent + skew + c.offset(now, sent+skew)) }
	sent := time.Duration(0)
	for ; sent < time.Hour; sent += frame {
		require.Less(t, lateness(sent+sent/2000, sent), 5*time.Millisecond, "a clock that is 500 ppm off")
	}
	thaw := sent + sent/2000 + 10*time.Second
	for held := 10 * time.Second; held > 0; held, sent = held-frame, sent+frame {
		require.InDelta(t, held.Seconds(), lateness(thaw, sent).Seconds(), 0.005)
	}
	// The sender's machine sleeps for a minute, and its clock with it.
	var last time.Duration
	for since := time.Duration(0); since < 3*clockWindow; since += frame {
		last = lateness(thaw+time.Minute+since, sent+since)
	}
	assert.Zero(t, last)
}

func FuzzFrames(f *testing.F) {
	f.Add(appendFrames(nil, 300, 30, []rtpcodec.Frame{{Number: -1, Data: []byte("one")}, {Number: 1 << 40, Data: make([]byte, 255)}}))
	f.Fuzz(func(t *testing.T, body []byte) {
		if talker, level, frames, ok := parseFrames(body, nil); ok {
			talkerAgain, levelAgain, framesAgain, _ := parseFrames(appendFrames(nil, talker, level, frames), nil)
			assert.Equal(t, []any{talker, level, frames}, []any{talkerAgain, levelAgain, framesAgain})
		}
	})
}

// offline is a Room whose messages stay in its Node's outbox.
func offline() *witness {
	w := &witness{guests: map[*visit]signal.Participant{}}
	w.Room = newRoom(&Node{epoch: time.Now(), outbox: make(chan *natsgo.Msg, 16)}, "r", w)
	return w
}
