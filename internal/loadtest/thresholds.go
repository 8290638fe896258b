package loadtest

import (
	"errors"
	"fmt"
	"time"
)

// Thresholds make a test fail. Those left nil are not applied.
type Thresholds struct {
	MinDelivered      *float64       `yaml:"min-delivered"` // percent, as the next two
	MaxConcealed      *float64       `yaml:"max-concealed"`
	MaxCleanConcealed *float64       `yaml:"max-clean-concealed"`
	MaxDelay          *time.Duration `yaml:"max-delay"` // at the 99th percentile
}

func (t Thresholds) check(cleanListeners int) error {
	for _, percent := range []*float64{t.MinDelivered, t.MaxConcealed, t.MaxCleanConcealed} {
		if percent != nil && !(*percent >= 0 && *percent <= 100) {
			return errors.New("a threshold in percent must be from 0 to 100")
		}
	}
	if t.MaxCleanConcealed != nil && cleanListeners == 0 {
		return errors.New("max-clean-concealed needs some listeners with a clean link")
	}
	return nil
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
