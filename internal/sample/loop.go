package sample

// A Loop plays a clip over and over. Loops can share one clip.
type Loop struct {
	clip []int16
	next int
}

// NewLoop returns a Loop that starts at an offset into a clip, which must not be empty.
func NewLoop(clip []int16, offset int) *Loop { return &Loop{clip, offset % len(clip)} }

// Read always fills pcm.
func (l *Loop) Read(pcm []int16) (int, error) {
	for done := 0; done < len(pcm); {
		n := copy(pcm[done:], l.clip[l.next:])
		done, l.next = done+n, (l.next+n)%len(l.clip)
	}
	return len(pcm), nil
}
