package redact

import (
	"strings"
	"testing"

	"toolfunnel/internal/rawjson"

	"pgregory.net/rapid"
)

var random = strings.Repeat("a1B2", 10)

// marked takes a text with «» round its secrets, and returns it bare and with those hidden.
func marked(text string) (bare, hidden string) {
	for i, part := range strings.Split(strings.ReplaceAll(text, "»", "«"), "«") {
		bare += part
		if i%2 == 1 {
			part = Mask
		}
		hidden += part
	}
	return bare, hidden
}

func check(t *testing.T, find func(string) []Span, texts ...string) {
	t.Helper()
	for _, text := range texts {
		bare, want := marked(text)
		if got := Hide(bare, find(bare)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShapes(t *testing.T) {
	check(t, Shapes,
		"use «ghp_"+random+"», then «AKIA"+"ABCDEFGH23456789».",
		`"\u003e«ghp_`+random+`»\u003c"`,
		`{"text":"one\n«sk-`+random+`»"}`,
		"«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl» ends",
		"-----BEGIN RSA PRIVATE KEY-----\n«"+random+"\nab==»\n-----END RSA PRIVATE KEY-----\nmore",
		`"-----BEGIN PRIVATE KEY-----\n«`+random+`\n`+random+`»", "next": 1`,
		"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n«"+random+"»",
		"https://hooks.slack.com/services/«T000/B000/"+random+"»",
		`if "-----BEGIN RSA PRIVATE KEY-----" in text: return `+random,
		"ghp_"+strings.Repeat("x", 36)+" sk-ant-your-api-key-here sk-ant-api03-... xoxb-your-bot-token AKIA"+"IOSFODNN7EXAMPLE",
		"data:image/png;base64,"+random+"+AIza"+random[:35]+"/"+random, "?key=«AIza"+random[:35]+"»&q=1",
		"«glpat-"+random+".01.1a2b3c4d5». Then «ghp_"+random+"».json", "«ATATT3x"+random+"=1A2B3C4D»", "«whsec_"+random+"+a/b=»",
		"1 | -----BEGIN PRIVATE KEY-----\n2 | «"+random+"\n3 | "+random+"»\n-----END PRIVATE KEY-----",
		"sk-learn-compatible-estimator npm_package_config_port2 task-"+random,
	)
}

func TestCredentials(t *testing.T) {
	check(t, func(text string) []Span { return Credentials("", text) },
		"root:«hunter2»@tcp(db)/app", "scott/«tiger»@db", "-p«hunter2»", "DB_PW=«hunter2»", "--key=«two words»",
		"postgres://me:«a/b@c»@db/x", "https://x.test/?team=4&api_key=«ghijkl»", "X-Api-Key: «abcdef»",
		"Authorization:Bearer «abcdef»", "Server=db;Password=«hunter2»;User=me", "exec db --token «abcdef» --port 1",
		`{"Authorization":"Bearer «abcdef»","Accept":"text/plain"}`, `--config={"db":{"apiKey": "«abcdef»"}}`,
		"@scope/pkg@1.2.3", "owner/repo@main", "npm:pkg@2", `C:\npm\@scope\pkg`, "mcp/fetch@sha256:"+random, "-p8080:80", "-port", "-profile=dev",
		"http://localhost:8080/@me", "AUTH=true", "TOKEN=<your token>", "TOKEN=${env:T}", "${secret:token}", "KEY_FILE=abcdefg",
	)
	for name, want := range map[string]bool{
		"API_KEY": true, "apiKey": true, "MYSQL_PWD": true, "--db-pass": true, "X-Auth": true,
		"MAX_TOKENS": false, "--author": false, "KEY_FILE": false, "AWS_ACCESS_KEY_ID": false, "PATH": false, "PWD": false,
	} {
		if got := len(Credentials(name, "abcdefgh")) > 0; got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestSuspects(t *testing.T) {
	check(t, func(text string) []Span { return Suspects("", text) },
		"https://x.test/s/«123e4567-e89b-12d3-a456-426614174000»/mcp", "https://«me»@x.test", "«"+random+"»",
		"/nix/store/"+random+"/bin", "AUTH=«on»",
	)
}

func TestHarmless(t *testing.T) {
	for _, text := range []string{
		"-y", "--read-only", "@scope/server-files@1.2.0", "mcp-server-git", "/srv/notes", `C:\My Notes`, "main.py", "8080",
		"${secret:db}", "${PROJECT_DIR}/src", "--port=80", "https://x.test/v1/mcp", "postgres://me:«pw»@db/app",
		"«hunter2»", "«correct»", "--db=«prod»", "REGION=«eu»", "https://x.test/«Zk3x9»?team=«blue»", "«me:pw»", "«-phunter»",
		`«{"a":"b"}»`, "«/" + random + "»", "«${env:T:-hunter2}»",
	} {
		bare, want := marked(text)
		if got := Harmless("", bare); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := Harmless("--password", "server"); got != Mask {
		t.Errorf("a password that is a plain word shows as %s", got)
	}
}

func TestTrivial(t *testing.T) {
	for value, want := range map[string]bool{
		"": true, "abc123": true, "postgres": true, "Production": true, "12345678": true, "aaaaaaaaaaaaaaaa": true,
		"your-api-key": true, "Password123": true, "~/.ssh/id_rsa": true,
		"hunter2hunter2": false, random: false, "first-token": false, "correcthorsebattery": false,
	} {
		if Trivial(value) != want {
			t.Errorf("%q: want %t", value, want)
		}
	}
}

func TestKnownSecretsAreFoundHoweverTheyAreEscaped(t *testing.T) {
	var known Known
	known.Add("first-token-value", random, "third-token-value")
	for value, want := range map[string]bool{
		`{"a":["x ` + random + `"]}`: true, `{"\u0074hird-token-value":1}`: true, `{"a":"first-token-\u0076alue"}`: true,
		`{"a":"first-token","b":"-value"}`: false, `{"a":"caf\u00e9"}`: false,
	} {
		if known.IsIn(rawjson.Value(value)) != want {
			t.Errorf("%s: want %t", value, want)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for _, value := range []string{
		"<token>", "YOUR_API_KEY", "your-key", "yourtoken", "api-key-here", "ghp_xxxxxxxx", "sk-...", "{API_KEY}", "{{token}}",
		"[API KEY]", "/path/to/db", "REPLACE_ME", "changeme", "GITHUB_TOKEN", "my-api-key", "****", "Bearer YOUR_TOKEN",
	} {
		if !isPlaceholder(value) {
			t.Errorf("%q is taken for a value", value)
		}
	}
	for _, value := range []string{random, "${env:TOKEN}", `{"a":1}`, "hunter2", "center-stage"} {
		if isPlaceholder(value) {
			t.Errorf("%q is taken for a placeholder", value)
		}
	}
}

func TestInCode(t *testing.T) {
	check(t, InCode,
		`const apiKey = '«k9`+random+`»';`, `{"password": "«correcthorse»"}`, `export GITHUB_TOKEN=«`+random+`»`,
		`$env:API_KEY = "«`+random+`»"`, `client(«ghp_`+random+`»)`, `curl -H 'X-Api-Key: «`+random+`»'`,
		`curl -u me:«hunter22» localhost`, `"args": ["--api-key",`+"\n"+`"«`+random+`»"]`, `mysql://root:«hunter2»@db/x`,
		`open("root:«hunter2»@tcp(db)/app")`, `https://host/x?token=«`+random+`»&a=1`, `Authorization: Basic «`+random+`»`,
		`token = os.environ["GITHUB_TOKEN"]`, `const token = process.env.API_TOKEN;`, `TOKEN="${API_TOKEN}"`,
		`connect(token=access_token, password=password)`, `curl -H "Authorization: Bearer $API_TOKEN"`,
		`password = "your-password-here"`, `postgres://me:${env:DB_SECRET}@host`, `"pageToken": {"type": "string"}`,
		`# the key: something that sorts, as in Basic arithmetic`, `# Basic functionality, with Bearer authentication`,
		`sort_key = "created-at"`, `S3_KEY = "reports/latest.csv"`, `token: tokens.next(2),`, `DB_PASSWORD=«Xy{7Kq}z!9Lm2»`,
		`# the token: whatever the lexer read last`, `def login(password: SecretStr, token: Optional[str])`,
	)
}

func TestSpansAlwaysFitTheirText(t *testing.T) {
	pieces := []string{
		"token", "=", ":", "@", "/", " ", `"`, `\`, "${", "}", "-p", "://", "ghp_", random, "eyJ", ".", "PRIVATE KEY-----", "é",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
		for _, spans := range [][]Span{Shapes(text), Credentials("", text), Suspects("key", text), InCode(text)} {
			kept := Replace(text, spans, func(_, secret string) string { return secret })
			if kept != text {
				t.Fatalf("%v does not cover %q", spans, text)
			}
		}
	})
}
