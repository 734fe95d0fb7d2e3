package memo

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneCallersEndIsNotTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Map[string, int]
		computed := 0
		get := func(ctx context.Context) (int, error) {
			return m.Get(ctx, "key", func() (int, error) {
				computed++
				time.Sleep(time.Minute)
				return computed, ctx.Err()
			})
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go get(brief) //nolint:errcheck // It runs out of time.
		synctest.Wait()
		for _, ctx := range []context.Context{t.Context(), brief, t.Context()} {
			value, err := get(ctx)
			require.NoError(t, err)
			assert.Equal(t, 2, value)
		}
	})
}
