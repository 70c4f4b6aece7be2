package clients

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

// The home hides whatever may be a secret. This file asks the narrower question
// of what is one, so that plain settings stay readable in the upstream's entry.

// minTokenLength keeps switches such as AUTH=true out of the keychain.
const minTokenLength = 6

type tokenPatterns struct{ name, notName, shape, assignment, inside, setting, placeholder *regexp.Regexp }

var tokenSyntax = sync.OnceValue(func() tokenPatterns {
	return tokenPatterns{
		name: regexp.MustCompile(`(?i)token|secret|passw|credential|cookie|authorization|key$|(^|[^a-z])(key|auth|` +
			`pat|pass|pwd|salt|dsn|sig|jwt|bearer)($|[^a-z])`),
		notName: regexp.MustCompile(`(?i)(file|path|dir|url|uri|type|mode|method|name|user|limit|tokens|[^a-z]id)$`),
		shape: regexp.MustCompile(
			`\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|AIza|ntn_|eyJ)[\w.-]{16,}`),
		assignment:  regexp.MustCompile(`^([\w-]+)(=|: *)(.+)$`),
		inside:      regexp.MustCompile(`(://[^/:@\s]*:)([^/@\s]+)@|[?&; ]([\w-]+)=([^&#;\s]+)`),
		setting:     regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^"'\s,{\[]+)`),
		placeholder: regexp.MustCompile(`(?i)<[\w -]+>|\byour[-_ ]|[-_ ]here$|/path/to/|^x{4,}$`),
	}
})

func isTokenName(name string) bool {
	return tokenSyntax().name.MatchString(name) && !tokenSyntax().notName.MatchString(name)
}

// replaceTokens returns value with each credential in it passed through replace,
// which also gets a word for what it is. name is the variable, header or flag
// that the value belongs to.
func replaceTokens(name, value string, replace func(label, token string) string) string {
	syntax := tokenSyntax()
	literal := func(label, token string) string {
		if strings.Contains(token, "${") || syntax.placeholder.MatchString(token) {
			return token
		}
		return replace(strings.TrimLeft(label, "-"), token)
	}
	if isTokenName(name) && len(value) >= minTokenLength && !strings.HasPrefix(value, "--") && !isPath(value) {
		if token, found := strings.CutPrefix(value, "Bearer "); found {
			return "Bearer " + literal(name, token)
		}
		return literal(name, value)
	}
	if pair := syntax.assignment.FindStringSubmatch(value); pair != nil && isTokenName(pair[1]) {
		return pair[1] + pair[2] + replaceTokens(pair[1], pair[3], replace)
	}
	value = syntax.shape.ReplaceAllStringFunc(value, func(token string) string {
		return literal(cmp.Or(name, "token"), token)
	})
	return syntax.inside.ReplaceAllStringFunc(value, func(found string) string {
		switch parts := syntax.inside.FindStringSubmatch(found); {
		case parts[1] != "":
			return parts[1] + literal("password", parts[2]) + "@"
		case isTokenName(parts[3]):
			return strings.TrimSuffix(found, parts[4]) + literal(parts[3], parts[4])
		}
		return found
	})
}

func isPath(value string) bool {
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") ||
		strings.ContainsAny(value, `/\`) && exists(value)
}

// withSecrets returns u with its credentials replaced by references to the
// keychain, and the values to store there under names that are not taken.
func withSecrets(u *home.Upstream, taken map[string]bool) (*home.Upstream, map[string]string) {
	values, names := map[string]string{}, map[string]string{}
	return u.MapText(func(field, key, text string) string {
		if field == "command" || field == "cwd" {
			return text
		}
		if field == "args" && (!strings.HasPrefix(key, "-") || strings.Contains(key, "=")) {
			key = ""
		}
		return replaceTokens(key, text, func(label, token string) string {
			if names[token] == "" {
				names[token] = unique(u.ID+"."+plainName(label), func(name string) bool { return taken[name] })
				taken[names[token]] = true
				values[names[token]] = token
			}
			return "${secret:" + names[token] + "}"
		})
	}), values
}

// tokensIn returns the values in a file's servers that no screen should show.
func tokensIn(file *serverlist.File) (tokens home.Redactor) {
	for _, entry := range file.Entries() {
		var t translator
		command, args := commandLine(entry.Value)
		u := home.Upstream{
			Args: append(strings.Fields(command), args...), URL: first(entry.Value, urlKeys...).Str,
			Env: t.translateMap(first(entry.Value, append(envKeys, "settings")...)), Headers: t.headers(entry.Value),
		}
		u.ReplaceSecrets(func(_, _, secret string) string {
			tokens = append(tokens, secret)
			return secret
		})
	}
	return tokens
}

// tokensInText finds the credentials among a client's other settings.
func tokensInText(text string) (tokens home.Redactor) {
	for _, setting := range tokenSyntax().setting.FindAllStringSubmatch(text, -1) {
		if isTokenName(setting[1]) {
			tokens = append(tokens, setting[2])
		}
	}
	return append(tokens, tokenSyntax().shape.FindAllString(text, -1)...)
}

// unique numbers name if it is taken.
func unique(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, "-", n)
	}
	return free
}
