package loadtest

import (
	"fmt"
	"time"
)

// Thresholds make a test fail. Those left nil are not applied.
type Thresholds struct {
	MinDelivered      *float64 // percent, as the next two
	MaxConcealed      *float64
	MaxCleanConcealed *float64
	MaxDelay          *time.Duration // at the 99th percentile
}

// judge lists what is wrong with a result. A client that was cut off or heard
// nothing is a failure even with no thresholds.
func (t Thresholds) judge(r *Result) []string {
	failures := []string{}
	fail := func(format string, args ...any) { failures = append(failures, fmt.Sprintf(format, args...)) }
	if r.ClientsDropped > 0 {
		fail("%d of %d clients lost their connection: %v", r.ClientsDropped, r.Talkers+r.Listeners, r.dropCause)
	}
	if r.ListenersUnreached > 0 {
		fail("%d of %d listeners received no speech", r.ListenersUnreached, r.Listeners)
	}
	if t.MinDelivered != nil && r.DeliveredPercent < *t.MinDelivered {
		fail("%.3f %% of frames were delivered, below %g %%", r.DeliveredPercent, *t.MinDelivered)
	}
	if t.MaxConcealed != nil && r.ConcealedPercent > *t.MaxConcealed {
		fail("%.3f %% of frames were concealed, above %g %%", r.ConcealedPercent, *t.MaxConcealed)
	}
	if clean := r.Groups[0]; t.MaxCleanConcealed != nil && clean.ConcealedPercent > *t.MaxCleanConcealed {
		fail("clean listeners concealed %.3f %% of frames, above %g %%", clean.ConcealedPercent, *t.MaxCleanConcealed)
	}
	if t.MaxDelay != nil && time.Duration(r.DelayP99Ms)*time.Millisecond > *t.MaxDelay {
		fail("the 99th percentile of delay was %d ms, above %v", r.DelayP99Ms, *t.MaxDelay)
	}
	return failures
}
