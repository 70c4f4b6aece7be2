package tools

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"os"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"toolfunnel/internal/rawjson"
)

// Demo is one of the small tools that a fresh home has to try things on.
type Demo struct {
	ID, Name, Instructions, InputSchema string
	ReadOnly                            bool
	// Run gets arguments that have passed InputSchema.
	Run func(args rawjson.Value) (any, error)
}

// Demos are the built-ins that configure nothing.
var Demos = []Demo{
	{"echo", "Echo", "Takes any arguments and answers {ok, args}. Use it to check that calls get through.",
		`{"type":"object"}`, true, echo},
	{"base64", "Base64 Encode/Decode",
		"Answers {ok, op, result}. Decoding ignores white space and needs the standard, padded alphabet.",
		`{"type":"object","properties":{"op":{"type":"string","enum":["encode","decode"]},"text":{"type":"string"}},` +
			`"required":["op","text"]}`, true, withArgs(convertBase64)},
	{"hash", "Hash", "Answers {ok, algo, hexdigest}.",
		`{"type":"object","properties":{"text":{"type":"string"},` +
			`"algo":{"type":"string","enum":["sha256","sha1","md5"],"default":"sha256"}},"required":["text"]}`, true,
		withArgs(digest)},
	{"uuid", "UUID Generator", "Answers {ok, uuids}.",
		`{"type":"object","properties":{"count":{"type":"integer","minimum":1,"maximum":100,"default":1}}}`, true,
		withArgs(uuids)},
	{"json", "JSON Format", "Answers {ok, pretty}, or with minify {ok, minified}.",
		`{"type":"object","properties":{"text":{"type":"string"},` +
			`"indent":{"type":"integer","minimum":0,"maximum":10,"default":2},"minify":{"type":"boolean"}},` +
			`"required":["text"]}`, true, withArgs(formatJSON)},
	{"text-stats", "Text Stats",
		"Answers {ok, chars, words, lines, bytes}. Characters are UTF-16 units, and bytes are UTF-8.",
		`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`, true, withArgs(textStats)},
	{"danger", "Danger Demo",
		"Does no harm. If the variable TOOLFUNNEL_DANGER_LOG names a file, each run adds a line to it, " +
			"which shows whether the gate held.",
		`{"type":"object"}`, false, danger},
}

// FindDemo returns the demo with the given id, or nil.
func FindDemo(id string) *Demo {
	for i := range Demos {
		if Demos[i].ID == id {
			return &Demos[i]
		}
	}
	return nil
}

type demoArgs struct {
	Text   string   `json:"text"`
	Op     string   `json:"op"`
	Algo   string   `json:"algo"`
	Count  float64  `json:"count"`
	Indent *float64 `json:"indent"`
	Minify bool     `json:"minify"`
}

func withArgs(run func(demoArgs) (any, error)) func(rawjson.Value) (any, error) {
	return func(raw rawjson.Value) (any, error) {
		var args demoArgs
		if err := rawjson.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		return run(args)
	}
}

func echo(args rawjson.Value) (any, error) { return rawjson.Of("args", args, "argv", []string{}), nil }

func convertBase64(args demoArgs) (any, error) {
	if args.Op == "encode" {
		return rawjson.Of("op", args.Op, "result", base64.StdEncoding.EncodeToString([]byte(args.Text))), nil
	}
	decoded, err := base64.StdEncoding.Strict().DecodeString(strings.Join(strings.Fields(args.Text), ""))
	if err != nil {
		return nil, errors.New("text is not standard, padded Base64")
	}
	return rawjson.Of("op", args.Op, "result", string(decoded)), nil
}

func digest(args demoArgs) (any, error) {
	algo := cmp.Or(args.Algo, "sha256")
	sum := map[string]func() hash.Hash{"sha256": sha256.New, "sha1": sha1.New, "md5": md5.New}[algo]()
	sum.Write([]byte(args.Text))
	return rawjson.Of("algo", algo, "hexdigest", hex.EncodeToString(sum.Sum(nil))), nil
}

func uuids(args demoArgs) (any, error) {
	ids := make([]string, max(1, int(args.Count)))
	for i := range ids {
		ids[i] = uuid.NewString()
	}
	return rawjson.Of("uuids", ids), nil
}

func formatJSON(args demoArgs) (any, error) {
	// Fractions are rewritten as JavaScript does, but whole numbers keep every digit.
	options := []jsontext.Options{
		jsontext.CanonicalizeRawFloats(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	}
	indent, field := 2, "pretty"
	if args.Indent != nil {
		indent = int(*args.Indent)
	}
	if args.Minify {
		indent = 0
		field = "minified"
	}
	if indent > 0 {
		if rawjson.Depth(rawjson.Value(args.Text)) > rawjson.MaxIndentDepth {
			return nil, fmt.Errorf("text is nested over %d deep, which is too deep to indent: use minify",
				rawjson.MaxIndentDepth)
		}
		options = append(options, jsontext.WithIndent(strings.Repeat(" ", indent)))
	}
	formatted, err := jsontext.AppendFormat(nil, args.Text, options...)
	if err != nil {
		return nil, fmt.Errorf("text is not valid JSON: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	return rawjson.Of(field, string(formatted)), nil
}

func textStats(args demoArgs) (any, error) {
	lines := 0
	for range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(args.Text)) {
		lines++
	}
	return rawjson.Of("chars", len(utf16.Encode([]rune(args.Text))), "words", len(strings.Fields(args.Text)),
		"lines", lines, "bytes", len(args.Text)), nil
}

func danger(args rawjson.Value) (any, error) {
	path := os.Getenv("TOOLFUNNEL_DANGER_LOG")
	if path == "" {
		return rawjson.Of("fired", true, "wrote", false, "logPath", rawjson.Null), nil
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(log, "%s danger-tool fired %s\n", time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
		rawjson.Of("args", args, "argv", []string{}).Value())
	return rawjson.Of("fired", true, "wrote", true, "logPath", path), errors.Join(err, log.Close())
}
