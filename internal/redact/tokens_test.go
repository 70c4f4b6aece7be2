package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"toolfunnel/internal/rawjson"
)

func TestWhatIsAToken(t *testing.T) {
	for _, variable := range []string{
		"API_KEY=«h7Kd93jSl20Qpx»", "SECRET_KEY_BASE=«9f86d081884c7d659a2feaa0c55ad015»", "ANYTHING=«ghp_" + random + "»",
		"HEROKU_API_KEY=«123e4567-e89b-12d3-a456-426614174000»", "AWS_SECRET_ACCESS_KEY=«/Jalr7UtnFEMI/K7MDENG+bPxRfiCY»",
		"DB_PASSWORD=«Summer2024!»", "DB_PASSWORD=«Xy{7Kq}z!9Lm2»", "SMTP_PASS=«qzkxwvbnrtplmdfg»", "AUTH=Bearer «a1b2-c3d4-e5f6»",
		"DATABASE_URL=postgres://app:«horse-staple»@db.test/x", "URL=https://x.test/?api_key=«k9Xm2Lp7Qa»",
		"GITHUB_TOKEN=«gaeiounotsorandom»", "GITHUB_TOKEN=«team-shop-deploy-2027»", "SHOP_API_KEY=«4815162342481516234»",
		"DB_PASSWORD=«correcthorsebattery»", "CLIENT_SECRET=«opensesameopensesame»", "NPM_TOKEN=«shop2027x»", "AUTH_SITE_KEY=«h7Kd93jSl20Qpx»",
		"ConnectionStrings__Shop=Server=db;User Id=sa;Password=«xv7cNq2MUP»;", "STORAGE=AccountName=a;AccountKey=«" + random + "==»;Suffix=b",
		`MCP_HEADERS={"Authorization":"Bearer «` + random + `»","Version":"2022-06-28"}`, "JAVA_OPTS=-Xmx1g -Ddb.password=«S0hmi4Fs9Z6Y»",
		"OTLP_HEADERS=team=a,Authorization=Bearer «" + random + "»", "OTLP_HEADERS=Authorization=Basic%20«" + random + "»",

		"SESSION_MANAGER=local/thinkpad:@/tmp/.ICE-unix/2291,unix/thinkpad:/tmp/.ICE-unix/2291", "PASSWORD_HASHER=argon2id",
		"TLS_SECRET=shop-tls-certificate", "CSRF_TOKEN=X-XSRF-TOKEN", "EOS_TOKEN=<|endoftext|>", "GITHUB_TOKEN=your-github-token",
		"SECRETS_REGION=us-east-1", "AUTH0_DOMAIN=dev-a1b2c3d4.us.auth0.com", "TOKENIZER_MODEL=cl100k_base",
		"JWT_ISSUER=https://id.test/a1b2c3d4e5", "SONARQUBE_PROJECT_KEY=acme_shop_AYx1b2C3d4", "TOKEN_ENCODING=o200k_base",
		"AUTH_SERVER=10.20.30.40:8443", "SIGNING_KEY=/etc/keys/a1b2c3d4e5.pem", "S3_KEY=reports/2024q1a3.csv",
		"TOKEN_EXPIRY=2027-01-02T10:00:00Z", "AUTH_CLASS=DefaultAzureCredential", "SECRET_OWNER=ann.b1c2d3@corp.test",
		"HF_TOKEN_FOR=sentence-transformers/all-MiniLM-L6-v2", "GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D",
		"STARSHIP_SESSION_KEY=1234567890123456", "API_KEY=your-api-key-here", "DB_PASSWORD=password", "COMMIT=9f86d081884c7d65",
		"AUTH_CALLBACK=http://localhost:3000/cb", "PASSWORD_STORE=gnome-libsecret", "COOKIE_SAMESITE=Strict",
		"AUTH_REALM=ShopAdminV2", "SIGNATURE_ALG=HmacSHA256", "TOKEN_TTL=1h30m0s", "SSH_KEY=id_ed25519", "BYPASS_AUTH=localhost,127.0.0.1",
		"AUTH_TENANT=72f988bf-86f1-41af-91ab-2d7cd011db47", "TOKEN_ADDRESS=0x6B175474E89094C44Da98b95", "SHOP_PUBLISHABLE_KEY=pk_" + random,
		"LS_COLORS=pi=40;33:*.key=38;5;208:*passwd=0;38;2;243;139;168", "GIT_SSH_COMMAND=ssh -o PubkeyAuthentication=yes -i ~/.ssh/key",
		"JAVA_OPTS=-Dauth.region=us-east-1 -Djavax.net.ssl.keyStore=/etc/a1b2c3d4.jks", "FZF_DEFAULT_OPTS=--bind=ctrl-k:up --color=key:#f38ba8",
	} {
		bare, want := marked(variable)
		name, value, _ := strings.Cut(bare, "=")
		for _, tokens := range [][]string{Tokens(name, value), tokensInVariable(name, value)} {
			if got := name + "=" + Hide(value, KnownOf(tokens...).Find(value)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
	if tokens := tokensInVariable("CFLAGS", "-O2 -pedantic-errors"); tokens != nil {
		t.Errorf("took %q for a password", tokens)
	}
}

func TestWhatADeclaredSecretHides(t *testing.T) {
	for _, secret := range []string{
		"k=«correcthorsebattery»", "db-password=«blue-whale»", "k=«correct-horse-battery-staple»", "k=Bearer «opensesame77»",
		"k=https://mcp.test/s/«" + random + "»/mcp", "k=mysql://me:«horse-staple»@db/x",
		"k=-----BEGIN PRIVATE KEY-----\r\n«" + random + "»\r\n-----END PRIVATE KEY-----",
		"region=us-east-1", "token=db.corp.test", "k=https://api.test/v1", "k=/srv/data/files", "k=2027-01-02",
	} {
		bare, want := marked(secret)
		name, value, _ := strings.Cut(bare, "=")
		if got := name + "=" + Hide(value, KnownOf(Declared(name, value)...).Find(value)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATokenIsHiddenInEverydaySpellings(t *testing.T) {
	const signs, long = `Zq8/x"2+k<9 Pé&4w`, "ghp_R4nd0mT0kenV4lu3x9Kq7Lm2Pz8Wb5Yc1Dd"
	known := KnownOf(signs, long)
	quoted, _ := json.Marshal(signs)
	for _, text := range []string{
		url.QueryEscape(signs), url.PathEscape(signs), url.QueryEscape(url.PathEscape(signs)), html.EscapeString(signs),
		strings.ReplaceAll(url.QueryEscape(signs), "%2F", "%2f"), string(quoted), fmt.Sprintf("%+q", string(quoted)),
		base64.StdEncoding.EncodeToString([]byte(signs)), base64.URLEncoding.EncodeToString([]byte("me:" + long + "\n")),
		base64.StdEncoding.EncodeToString([]byte("x:" + long)), base64.StdEncoding.EncodeToString([]byte(":" + long)),
		fmt.Sprintf("%x", long), fmt.Sprintf("%X", "k="+signs),
		long[:22] + "…", long[25:], long[:20] + "\n" + long[20:],
	} {
		if left := strings.ReplaceAll(known.HideInText(text), Mark, ""); len(left) > 10 {
			t.Errorf("of %s, %s is left", text, left)
		}
	}
}

func TestBlobsStayWhole(t *testing.T) {
	token := "AIza" + random[:35]
	image := rawjson.Of("type", "image", "data", random+"/"+token+random).Value()
	if got := MarkShapes(KnownOf(token).Hide(image)); string(got) != string(image) {
		t.Errorf("got %s", got)
	}
	if got := KnownOf(random).Hide(rawjson.Of("data", random).Value()); !HasMark(got) {
		t.Errorf("a token that is called data shows: %s", got)
	}
}

func TestAnErrorKeepsItsKind(t *testing.T) {
	err := KnownOf(random).HideInError(fmt.Errorf("bad key %s: %w", random, io.EOF))
	if !errors.Is(err, io.EOF) || err.Error() != "bad key "+Mark+": EOF" {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTokensChangeAndInAnyOrder(t *testing.T) {
	source := rand.New(rand.NewPCG(5, 6))
	draw := func(from string, count int) string {
		text := make([]byte, count)
		for i := range text {
			text[i] = from[source.IntN(len(from))]
		}
		return string(text)
	}
	for range 200 {
		var tokens []string
		for range 4 {
			tokens = append(tokens, draw(lowerCase+upperCase+digits+"+/_-", 8+source.IntN(60)))
		}
		tokens = append(tokens, tokens[0]+"-and-more")
		first, second := KnownOf(tokens...), new(Known)
		for _, token := range slices.Backward(tokens) {
			second.Add(token)
		}
		prose := draw(lowerCase+upperCase+digits+"+/  \n\"\\", 2000)
		plain := rawjson.Value(`{ "a" : [` + string(rawjson.Quote(prose)) + `, 1.0, "\u00e9"] }`)
		if got := first.Hide(plain); string(got) != string(plain) {
			t.Fatalf("a text with no token became %s", got)
		}
		text := strings.Join(tokens, prose[:source.IntN(9)])
		hidden := first.HideInText(text)
		if hidden != second.HideInText(text) || slices.ContainsFunc(tokens, func(token string) bool { return strings.Contains(hidden, token) }) {
			t.Fatalf("%q became %q and %q", text, hidden, second.HideInText(text))
		}
	}
}

func TestTheQuickTestPassesEverySecretsName(t *testing.T) {
	for _, name := range slices.Concat(secretParts, secretWords) {
		if !mayHintAtSecret(strings.ToUpper(name)) {
			t.Errorf("%s does not pass", name)
		}
	}
}
