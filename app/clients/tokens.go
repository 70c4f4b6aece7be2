package clients

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"toolfunnel/app/clients/serverlist"
)

// minTokenLength keeps switches such as AUTH=true out of the keychain.
const minTokenLength = 6

type tokenPatterns struct{ name, notName, value, assignment, password, query, placeholder *regexp.Regexp }

var tokenSyntax = sync.OnceValue(func() tokenPatterns {
	return tokenPatterns{
		name:        regexp.MustCompile(`(?i)token|secret|passw|credential|cookie|authorization|key$|(^|[^a-z])(key|auth|pat|pass|pwd|salt|dsn|sig|jwt|bearer)($|[^a-z])`),
		notName:     regexp.MustCompile(`(?i)(file|path|dir|url|uri|type|mode|method|name|user|limit|tokens|[^a-z]id)$`),
		value:       regexp.MustCompile(`\b(gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|AIza|ntn_|eyJ)[\w.-]{16,}`),
		assignment:  regexp.MustCompile(`^([\w-]+)(?:=|: *)(.+)$`),
		password:    regexp.MustCompile(`://[^/:@\s]*:([^/@\s]+)@|(?i:\b(?:password|pwd)=)([^;&\s]+)`),
		query:       regexp.MustCompile(`[?&]([\w-]+)=([^&#\s]+)`),
		placeholder: regexp.MustCompile(`(?i)<[\w -]+>|\byour[-_ ]|[-_ ]here$|/path/to/|^x{4,}$`),
	}
})

func isTokenName(name string) bool {
	return tokenSyntax().name.MatchString(name) && !tokenSyntax().notName.MatchString(name)
}

// findTokens calls found with each credential in a value, and a word for what it
// is. name is the variable, header or flag that the value belongs to.
func findTokens(name, value string, found func(label, token string)) {
	syntax := tokenSyntax()
	report := func(label, token string) {
		if !strings.Contains(token, "${") && !syntax.placeholder.MatchString(token) {
			found(strings.TrimLeft(label, "-"), token)
		}
	}
	isPath := strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || exists(value) && strings.ContainsAny(value, `/\`)
	if isTokenName(name) && len(value) >= minTokenLength && !isPath && !strings.HasPrefix(value, "--") && !strings.Contains(value, "${") {
		report(name, strings.TrimPrefix(value, "Bearer "))
		return
	}
	if pair := syntax.assignment.FindStringSubmatch(value); pair != nil && isTokenName(pair[1]) {
		findTokens(pair[1], pair[2], found)
		return
	}
	for _, match := range syntax.password.FindAllStringSubmatch(value, -1) {
		report("password", match[1]+match[2])
	}
	for _, match := range syntax.query.FindAllStringSubmatch(value, -1) {
		if isTokenName(match[1]) {
			report(match[1], match[2])
		}
	}
	for _, token := range syntax.value.FindAllString(value, -1) {
		report(cmp.Or(name, "token"), token)
	}
}

// mapValues returns d with f applied to every value that may hold variables. f
// also gets the variable, header or flag that the value belongs to.
func mapValues(d Definition, f func(name, value string) string) Definition {
	d.Env, d.Headers, d.Args = maps.Clone(d.Env), maps.Clone(d.Headers), slices.Clone(d.Args)
	for _, values := range []map[string]string{d.Env, d.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = f(name, values[name])
		}
	}
	flag := ""
	for i, arg := range d.Args {
		d.Args[i] = f(flag, arg)
		if flag = ""; strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			flag = arg
		}
	}
	d.Command, d.Cwd, d.URL = f("", d.Command), f("", d.Cwd), f("", d.URL)
	return d
}

// tokensIn lists the credentials in a file's servers, as they may be spelled there.
func tokensIn(file *serverlist.File) (tokens []string) {
	for _, entry := range file.Entries() {
		t := translator{}
		d := Definition{Env: t.translateMap(first(entry.Value, "env", "environment", "envs", "command.env", "settings")), Headers: t.headers(entry.Value)}
		command, args := commandLine(entry.Value)
		d.Args, d.URL = append(strings.Fields(command), args...), first(entry.Value, urlKeys...).Str
		mapValues(d, func(name, value string) string {
			findTokens(name, value, func(_, token string) { tokens = append(tokens, token, strings.Trim(strconv.Quote(token), `"`)) })
			return value
		})
	}
	return tokens
}
