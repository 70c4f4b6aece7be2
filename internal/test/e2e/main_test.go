package e2e

import (
	"testing"

	"toolfunnel/internal/test/harness"
)

// The tests in this folder use the built program from outside.
func TestMain(m *testing.M) { harness.Main(m) }

// M is a JSON object.
type M = harness.M
