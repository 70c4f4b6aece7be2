package redact

import (
	"iter"
	"slices"
	"strings"
)

const (
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"

	minTokenBody = 12 // after the prefix
)

// A token is known by its prefix. Names in programs start with the weak ones
// too, so what follows one of those must look random.
var (
	strongPrefixes = []string{
		"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-",
		"xoxs-", "xapp-", "sk_live_", "rk_live_", "sk_test_", "sk-ant-", "sk-proj-", "lin_api_", "shpat_", "AIza",
		"GOCSPX-", "dckr_pat_", "dop_v1_", "whsec_", "tfk_",
	}
	weakPrefixes = []string{
		"sk-", "sk_", "rk_", "ntn_", "secret_", "hf_", "npm_", "pypi-", "sbp_", "gsk_", "xai-", "tvly-", "pplx-",
		"figd_", "sntrys_", "sntryu_", "ATATT",
	}
	// These go on in base64.
	base64Prefixes = []string{"whsec_", "sntrys_", "sntryu_", "ATATT"}
	// The rest of such an address is all that it takes to use it.
	webhooks = map[string]string{
		"hooks.slack.com/": "services/", "discord.com/": "api/webhooks/", "discordapp.com/": "api/webhooks/",
	}
)

// Shapes finds the tokens and private keys in any text, by their shape alone.
// It takes time in proportion to the text, which may also be JSON.
func Shapes(text string) (spans []Span) {
	// Any word that is long enough holds one of the places that are looked at.
	for at := minTokenBody - 1; at < len(text); at += minTokenBody {
		if !isTokenChar(text[at]) {
			continue
		}
		start, end := startOfRun(text, at, minTokenBody, isTokenChar), endOfRun(text, at, isTokenChar)
		start = min(afterEscape(text, start), end)
		if end-start >= minTokenBody {
			if tokenEnd := endOfToken(text, start, end); tokenEnd > 0 {
				end = tokenEnd
				spans = append(spans, Span{start, end, "token"})
			}
		}
		at = end
	}
	for afterHost := range placesAfter(text, ".com/") {
		for host, path := range webhooks {
			if !strings.HasSuffix(text[:afterHost], host) || !strings.HasPrefix(text[afterHost:], path) {
				continue
			}
			start := afterHost + len(path)
			end := endOfRun(text, start, func(char byte) bool { return isTokenChar(char) || char == '/' })
			if end-start >= 20 && !isSample(text[start:end]) {
				spans = append(spans, Span{start, end, webhook})
			}
		}
	}
	return ordered(append(spans, privateKeys(text)...))
}

// afterEscape passes over the rest of an escape such as \n, which is not the first letter of the word behind it.
func afterEscape(text string, start int) int {
	switch {
	case start == 0 || text[start-1] != '\\':
	case text[start] == 'u':
		return start + len("u0000")
	case strings.IndexByte("bfnrt", text[start]) >= 0:
		return start + 1
	}
	return start
}

// endOfToken returns where the token ends that starts with the word text[start:end], or 0 if none does.
func endOfToken(text string, start, end int) int {
	word := text[start:end]
	if strings.HasPrefix(word, "eyJ") { // a JWT, signed or encrypted
		if stop := endOfParts(text, end); strings.Count(text[end:stop], ".") >= 2 {
			return stop
		}
		return 0
	}
	starts := func(prefix string) bool { return word[0] == prefix[0] && strings.HasPrefix(word, prefix) }
	isWeak := slices.ContainsFunc(weakPrefixes, starts)
	isAWS := len(word) == 20 && (starts("AKIA") || starts("ASIA")) && strings.Trim(word, upperCase+digits) == ""
	if !isWeak && !isAWS && !slices.ContainsFunc(strongPrefixes, starts) || isWithinBase64(text, start, end) {
		return 0
	}
	if slices.ContainsFunc(base64Prefixes, starts) {
		end = endOfRun(text, end, isEncoded)
	}
	end = endOfParts(text, end)
	word = text[start:end]
	const shortestPrefix = 4
	// After a strong prefix, only the words of a README are no token.
	isToken := isAWS || isRandom(word) || looksRandom(word) && slices.ContainsFunc(strongPrefixes, starts)
	if !isToken || len(word) < shortestPrefix+minTokenBody || isSample(word) {
		return 0
	}
	return end
}

// endOfParts passes over the further parts that dots join to a token, and not over a file's ending or a sentence's.
func endOfParts(text string, end int) int {
	for strings.HasPrefix(text[end:], ".") {
		start := endOfRun(text, end, func(char byte) bool { return char == '.' })
		next := endOfRun(text, start, isTokenChar)
		part := text[start:next]
		if start-end > 2 || len(part) < minTokenBody && !strings.ContainsAny(part, digits) {
			break
		}
		end = next
	}
	return end
}

// isWithinBase64 reports whether a word is only a stretch of encoded data, which spells a prefix by chance.
func isWithinBase64(text string, start, end int) bool {
	const longestKey = 60
	if endOfRun(text, start, isAlphanumeric) < end || strings.HasPrefix(text[start:], "ATATT3x") {
		return false
	}
	near := text[:min(len(text), end+longestKey)]
	around := near[startOfRun(near, start, longestKey, isUnpadded):endOfRun(near, end, isUnpadded)]
	return len(around) >= longestKey && (strings.Contains(around, "+") || !strings.Contains(around, "/") || end-start > 40)
}

// privateKeys finds what stands between the two lines that frame a key, or after the first if the text was cut.
func privateKeys(text string) (spans []Span) {
	const shortestKey, longestKey = 40, 16 << 10
	done := 0
	for start := range placesAfter(text, "PRIVATE KEY") {
		rest, framed := strings.CutPrefix(strings.TrimPrefix(text[start:], " BLOCK"), "-----")
		if !framed || start < done {
			continue
		}
		start = len(text) - len(rest)
		first, last := 0, 0
		// Between two such lines, each line may have a number, a comment's sign or quotes.
		_, next, _ := strings.Cut(rest[:min(len(rest), longestKey)], "-----")
		isClosed := strings.HasPrefix(next, "END")
		for done = start; done < len(text) && !strings.HasPrefix(text[done:], "-----"); {
			end := endOfRun(text, done, isBase64)
			switch {
			case text[done] == '\\':
				end = done + 2
			case end > done && (first > 0 || end-done >= shortestKey):
				last = end
				if first == 0 {
					first = done
				}
			case end == done && !isClosed && !continuesKey(text[done], first > 0):
				end = len(text)
			}
			if end == len(text) && last != end {
				break
			}
			done = max(end, done+1)
		}
		if first > 0 {
			spans = append(spans, Span{first, last, privateKey})
		}
	}
	return spans
}

// continuesKey reports whether char may stand between the lines of a key, or in the headers before them.
func continuesKey(char byte, inBody bool) bool {
	return strings.IndexByte(" \t\r\n", char) >= 0 || !inBody && strings.IndexByte(":,.-", char) >= 0
}

// placesAfter yields the offset behind each occurrence of part.
func placesAfter(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; {
			found := strings.Index(text[at:], part)
			at += found + len(part)
			if found < 0 || !yield(at) {
				return
			}
		}
	}
}

func endOfRun(text string, at int, belongs func(byte) bool) int {
	for at < len(text) && belongs(text[at]) {
		at++
	}
	return at
}

func isAlphanumeric(char byte) bool {
	return 'a' <= char|0x20 && char|0x20 <= 'z' || '0' <= char && char <= '9'
}

func isTokenChar(char byte) bool { return isAlphanumeric(char) || char == '_' || char == '-' }
func isUnpadded(char byte) bool  { return isAlphanumeric(char) || char == '+' || char == '/' }
func isBase64(char byte) bool    { return isUnpadded(char) || char == '=' }
func isEncoded(char byte) bool   { return isBase64(char) || char == '_' || char == '-' }

// isRandom reports whether text has a long stretch of letters and digits that no word would be.
func isRandom(text string) bool {
	for at := 0; at < len(text); at++ {
		run := text[at:endOfRun(text, at, isAlphanumeric)]
		if len(run) >= minTokenBody && strings.ContainsAny(run, digits) {
			return true
		}
		at += len(run)
	}
	return false
}
