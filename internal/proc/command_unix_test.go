//go:build unix

package proc

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAProgramFindsItsNeighbours(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{"npx": "#!/usr/bin/env its-node\n", "its-node": "#!/bin/sh\nprintf found\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	cmd, err := Command{Program: filepath.Join(dir, "npx"), Env: []string{"PATH=/usr/bin:/bin"}}.prepare()
	if err != nil {
		t.Fatal(err)
	}
	if output, err := cmd.Output(); string(output) != "found" {
		t.Errorf("got %q, %v", output, err)
	}
}
