package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/testnats"
	"github.com/klms-voice/klms/server/token"
)

func TestLargeAudienceStaysOffOtherNodesRosters(t *testing.T) {
	t.Parallel()
	config := Config{NATS: []string{testnats.Start(t).URL()}}
	var nodes [2]*Server
	for i := range nodes {
		var err error
		nodes[i], err = New(config)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, nodes[i].Close()) })
	}
	enter := func(s *Server, right string) *participant {
		p, err := s.admit(visitor{Grant: token.Grant{Room: "r", Rights: []string{right}}}, byWebSocket)
		require.NoError(t, err)
		t.Cleanup(func() { p.leave(nil) })
		require.NoError(t, p.join("", "", nil))
		p.endHandshake()
		return p
	}
	for range 2 * audienceFrom {
		enter(nodes[0], token.Listen)
	}
	far := enter(nodes[1], token.Listen).conference
	await := func(condition func() bool) {
		require.Eventually(t, func() bool {
			far.mu.Lock()
			defer far.mu.Unlock()
			return condition()
		}, time.Minute, 10*time.Millisecond)
	}
	await(func() bool { return len(far.entries) > audienceFrom })
	speaker := enter(nodes[0], token.Talk)
	await(func() bool { return far.byKey[speaker.who.Key] != nil && len(far.entries) == audienceFrom+2 })
}
