package main

import (
	"testing"

	"toolfunnel/internal/harness"
)

// The tests in this folder use the built program from outside.
func TestMain(m *testing.M) { harness.Main(m) }

// M is a JSON object.
type M = harness.M
