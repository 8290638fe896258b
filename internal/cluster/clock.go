package cluster

import "time"

// clockWindow is longer than a burst of held-up messages takes to pass.
const clockWindow = 2 * time.Second

// A clock relates another node's time to ours, with no need for the two to be set alike.
// The quickest of the recent messages is taken to have come at once.
type clock struct {
	started           bool
	heardAt, windowAt time.Duration
	current, previous time.Duration // the least transit in each window
}

// offset notes a message, and returns what turns its sender's time into ours.
func (c *clock) offset(now, sent time.Duration) time.Duration {
	transit := now - sent
	if !c.started {
		*c = clock{started: true, windowAt: now, current: transit, previous: transit}
	} else if now-c.windowAt > clockWindow {
		// However long the silence was, the window before it still counts.
		c.windowAt, c.previous, c.current = now, c.current, transit
	}
	c.heardAt, c.current = now, min(c.current, transit)
	return min(c.current, c.previous)
}
