package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// TokensFile is where a config home lists the tokens that it has issued.
const TokensFile = "auth/tokens.json"

// tokenPrefix tells our own tokens from JWTs, and lets a scanner find one that has leaked.
const tokenPrefix = "tfk_"

const maxNameLen = 64

// Token is the record of a bearer token of our own. The token itself is kept nowhere.
type Token struct {
	Name    string `json:"name"` // its holder's subject
	Profile string `json:"profile,omitzero"`
	Admin   bool   `json:"admin,omitzero"`
	Created string `json:"created,omitzero"` // RFC 3339; only shown, so no spelling of it shuts anybody out
	SHA256  string `json:"sha256,omitzero"`
}

// Tokens is the content of TokensFile. While it has any, every caller needs a token.
type Tokens []Token

// Issue draws the token that t stands for from now on. It is too long to guess, so a plain hash keeps it.
func (t *Token) Issue() (bearer string) {
	bearer = tokenPrefix + rand.Text() + rand.Text()
	t.SHA256 = hash(bearer)
	t.Created = time.Now().UTC().Format(time.RFC3339)
	return bearer
}

func hash(bearer string) string {
	sum := sha256.Sum256([]byte(bearer))
	return hex.EncodeToString(sum[:])
}

// CheckTokenName says why a token cannot have this name, or returns nil.
func CheckTokenName(name string) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.@+", r)
	}
	if name == "" || len(name) > maxNameLen || strings.ContainsFunc(name, odd) {
		return problem.InField("name", "%.100q is not a token's name", name).
			WithCure("use 1 to %d letters, digits and _ - . @ +", maxNameLen)
	}
	return nil
}

// ParseTokens reads standard JSON. Any fault is an error, since a guess could let somebody in.
func ParseTokens(plainJSON []byte) (Tokens, error) {
	var file struct {
		Tokens Tokens `json:"tokens"`
	}
	if err := rawjson.Unmarshal(plainJSON, &file); err != nil {
		return nil, err
	}
	if members := rawjson.Members(plainJSON); file.Tokens == nil && (members == nil || len(members) > 0) {
		return nil, &rawjson.TypeError{Want: `an object with the list "tokens"`}
	}
	for i, token := range file.Tokens {
		if err := CheckTokenName(token.Name); err != nil {
			return nil, err
		}
		if len(token.SHA256) != 2*sha256.Size || file.Tokens.Index(token.Name) != i {
			return nil, fmt.Errorf(`the token %q must be listed once, with its "sha256"`, token.Name)
		}
	}
	return file.Tokens, nil
}

// Index returns the place of the token with the given name, or -1.
func (t Tokens) Index(name string) int {
	return slices.IndexFunc(t, func(token Token) bool { return token.Name == name })
}

// Names lists the tokens in order.
func (t Tokens) Names() (names []string) {
	for _, token := range t {
		names = append(names, token.Name)
	}
	return names
}

// WithoutHashes is the tokens as they are shown.
func (t Tokens) WithoutHashes() []Token {
	shown := append([]Token{}, t...)
	for i := range shown {
		shown[i].SHA256 = ""
	}
	return shown
}
