package pack

import (
	"strings"
	"testing"
)

func TestLikelySecrets(t *testing.T) {
	random := strings.Repeat("a1B2", 10)
	for text, want := range map[string]bool{
		`const apiKey = 'k9` + random + `';`:                      true,
		`{"password": "correcthorse"}`:                            true,
		`export GITHUB_TOKEN=` + random:                           true,
		`$env:API_KEY = "` + random + `"`:                         true,
		`client(ghp_` + random + `)`:                              true,
		`curl -H 'X-Api-Key: ` + random + `'`:                     true,
		`curl -u me:hunter22 localhost`:                           true,
		`"args": ["--api-key",` + "\n" + `"` + random + `"]`:      true,
		`mysql://root:hunter2@db/x`:                               true,
		"-----BEGIN RSA PRIVATE KEY-----\n" + random + "\n":       true,
		`https://host/x?token=` + random + `&a=1`:                 true,
		`token = os.environ["GITHUB_TOKEN"]`:                      false,
		`const token = process.env.API_TOKEN;`:                    false,
		`connect(token=access_token, password=password)`:          false,
		`curl -H "Authorization: Bearer $API_TOKEN"`:              false,
		`TOKEN="${API_TOKEN}"`:                                    false,
		`password = "your-password-here"`:                         false,
		`postgres://me:${env:DB_SECRET}@host`:                     false,
		`if "-----BEGIN RSA PRIVATE KEY-----" in text:`:           false,
		`# the key: something that sorts, as in Basic arithmetic`: false,
		`# Basic functionality, with Bearer authentication`:       false,
		`# the token: whatever the lexer read last`:               false,
		`def login(password: SecretStr, token: Optional[str])`:    false,
		`"pageToken": {"type": "string"}`:                         false,
		`TOKEN="` + random + `" # not-a-secret`:                   false,
	} {
		if got := indexOfLikelySecret([]byte(text)) >= 0; got != want {
			t.Errorf("a secret in %q: got %t", text, got)
		}
	}
}
