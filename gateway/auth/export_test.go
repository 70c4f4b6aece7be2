package auth

import "time"

// NewVerifierAt returns a Verifier on a clock that the test controls.
func NewVerifierAt(now func() time.Time) *Verifier { return &Verifier{now: now} }
