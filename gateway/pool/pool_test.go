package pool

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"toolfunnel/gateway/listings"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/problem"
)

func TestBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b backoff
		var waits []time.Duration
		for range 9 {
			b.failed()
			waits = append(waits, b.wait())
			time.Sleep(b.wait())
		}
		if got, want := fmt.Sprint(waits), "[0s 0s 1s 2s 4s 8s 16s 30s 30s]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestAnUpstreamThatAnnouncesWithoutEndIsListedEverLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		signals, uses, listings := make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1000)
		go paced(ctx, signals, uses, func() {
			listings <- struct{}{}
			chans.Signal(signals)
		})
		chans.Signal(signals)
		time.Sleep(10 * time.Minute)
		idle := len(listings)
		if idle < 20 || idle > 30 {
			t.Errorf("it was listed %d times in ten minutes", idle)
		}

		chans.Signal(uses)
		time.Sleep(2 * relistDelay)
		if len(listings) == idle {
			t.Error("a call did not bring the next listing forward")
		}
		cancel()
		time.Sleep(relistDelay)
	})
}

func TestSurveySteps(t *testing.T) {
	listing, failure := new(listings.Listing), problem.New(problem.Failed, "boom")
	now, old := time.Now(), time.Now().Add(-2*listingLifetime)
	for name, example := range map[string]struct {
		known      listings.Known
		failedHere bool
		want       surveyStep
	}{
		"never seen":                {want: startAndWait},
		"listed today":              {listings.Known{Listing: listing, ListedAt: now}, false, leave},
		"listed long ago":           {listings.Known{Listing: listing, ListedAt: old}, false, renew},
		"old, and has just failed":  {listings.Known{Listing: listing, ListedAt: old, Failure: failure, FailedAt: now}, true, leave},
		"failed in another gateway": {listings.Known{Failure: failure, FailedAt: now}, false, startAndGoOn},
		"has just failed here":      {listings.Known{Failure: failure, FailedAt: now}, true, leave},
		"failed here long ago":      {listings.Known{Failure: failure, FailedAt: old}, true, startAndGoOn},
	} {
		if got := stepFor(example.known, example.failedHere); got != example.want {
			t.Errorf("%s: got step %d, want %d", name, got, example.want)
		}
	}
}
