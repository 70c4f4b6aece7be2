//go:build ruleguard

// Package gorules holds the project's own rules for golangci-lint.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

func oneEffectToALine(m dsl.Matcher) {
	m.Match(
		`if $effect; $_ { $*_ }`,
		`if $effect; $_ { $*_ } else { $*_ }`,
		`if $effect; $_ { $*_ } else if $*_ { $*_ }`,
		`switch $effect; $_ { $*_ }`,
		`switch $effect; { $*_ }`,
	).
		Where(!m["effect"].Text.Matches(`^[\w, ]+ :=`)).
		Report(`give this effect a line of its own, before the condition`)

	m.Match(`$a, $b = $x, $y`).
		Where(m["a"].Text != m["y"].Text || m["b"].Text != m["x"].Text).
		Report(`give each assignment a line of its own`)

	m.Match(`$_, $_, $_, $*_ = $_, $_, $*_`).
		Report(`give each assignment a line of its own`)
}
