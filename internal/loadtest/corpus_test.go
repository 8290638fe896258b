//go:build corpus

package loadtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadLinksDoNotHarmCleanListeners(t *testing.T) {
	require.NotEmpty(t, os.Getenv("KLMS_SPEECH"), "set KLMS_SPEECH to a folder that holds dev")
	var s Scenario
	require.NoError(t, s.Load("../../configs/loadtest/mixed-links.yaml", s.Flags()))

	// Only a failure that the machine itself may have caused earns another try.
	var r *Result
	for try := 0; try == 0 || try < 3 && len(r.Failures) > 0 && r.Generator.Limited; try++ {
		var err error
		r, err = runLocally(t.Context(), t, s, filepath.Join(os.Getenv("KLMS_SPEECH"), "dev"), nil)
		require.NoError(t, err)
		t.Log("\n" + r.Summary())
	}

	clean := r.Groups[0]
	assert.Equal(t, []int{3, 100, 66}, []int{r.Talkers, r.Listeners, clean.Listeners})
	assert.Empty(t, r.Failures)
	assert.Less(t, clean.ConcealedPercent, 0.1)
	assert.Greater(t, clean.DeliveredPercent, 99.9)
	assert.Greater(t, clean.MeanLayers, 15.5)
	assert.Greater(t, r.Groups[1].RecoveredPercent, r.Groups[1].ConcealedPercent, "protection on the lossy links")
	assert.Less(t, r.Groups[3].LostPercent, 1.0, "adaptation to the narrow links")
}
