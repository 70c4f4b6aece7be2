package tools

import (
	"testing"
)

func TestHeadersInEachStyle(t *testing.T) {
	const schema = `{"type":"object","properties":{"path":{"type":"string","description":"The file"},"limit":{"type":"integer"}},"required":["path"]}`
	for name, script := range map[string]string{
		"hashes":    "\uFEFF#!/bin/sh\r\n\r\n# Count words.\r\n# @arg path string The file\r\n# @arg limit? integer\r\nwc\r\n# @arg later string\r\n",
		"docstring": "# -*- coding: utf-8 -*-\n\"\"\"Count words.\n@arg path str: The file\n@arg limit? int\"\"\"\n",
		"jsdoc":     "'use strict';\n/**\n * Count words.\n * @param {string} path - The file\n * @param {integer} [limit]\n */",
		"pasted":    "# Count words.\r#\u00a0@arg\u00a0path\u00a0string\u00a0The file\r# @arg limit? integer\r",
		"slashes":   "// Summary: Count words.\n// @arg path string The file\n// @arg limit? integer\n",
	} {
		entry, err := FromScript("dir/count.x", script, "")
		if err != nil || entry.ID != "count" || entry.Summary != "Count words." || string(entry.InputSchema) != schema {
			t.Errorf("%s: got %q, %s, %v", name, entry.Summary, entry.InputSchema, err)
		}
	}
	if entry, _ := FromScript("bare.py", "print(1)\n# not a header", ""); entry.Summary != "" || entry.InputSchema != nil {
		t.Errorf("a script with no header gave %+v", entry)
	}
	if _, err := FromScript("twice.py", "# @arg a\n# @arg a", ""); err == nil {
		t.Error("an argument was named twice without an error")
	}
}

func TestAMistypedTypeIsRefused(t *testing.T) {
	for line, isRefused := range map[string]bool{
		"a integr": true, "a stirng The text": true, "a booleen": true,
		"a numbers to add": false, "a String": false, "a The file": false, "a": false, "a array: of names": false,
	} {
		if _, err := FromScript("x.py", "# @arg "+line, ""); (err != nil) != isRefused {
			t.Errorf("%q: got %v", line, err)
		}
	}
}
