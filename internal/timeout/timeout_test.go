package timeout

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, cause := time.Now(), errors.New("too slow")
		ctx, cancel := Context(t.Context(), time.Minute, cause)
		defer cancel()
		<-ctx.Done()
		if time.Since(began) != time.Minute || !errors.Is(context.Cause(ctx), cause) {
			t.Errorf("%v after %v", context.Cause(ctx), time.Since(began))
		}
	})
}

func TestOnlyAHoldUpExtendsTheLimit(t *testing.T) {
	for _, c := range []struct {
		late            time.Duration
		extended, wants bool
	}{
		{time.Millisecond, false, true},
		{time.Second, false, false},
		{time.Second, true, true}, // a busy computer cannot put it off for ever
		{time.Hour, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			timer := AfterFunc(time.Minute, func() {})
			defer timer.Stop()
			timer.due = time.Now().Add(-c.late)
			timer.extended = c.extended
			if timer.expired() != c.wants {
				t.Errorf("%+v", c)
			}
		})
	}
}
