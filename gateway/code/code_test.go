package code_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"toolfunnel/gateway/code"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/rawjson"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == code.WorkerCommand {
		os.Exit(code.Work())
	}
	m.Run()
}

const image = `{"type":"image","data":"AAAA","mimeType":"image/png"}`

func program(source string) code.Program {
	return code.Program{
		Source: source,
		Args:   rawjson.Value(`{"n":2}`),
		Call: func(ctx context.Context, tool string, args rawjson.Value) (code.Answer, error) {
			answer, err := call(ctx, tool, args)
			answer.JSON = results.Data{Text: answer.Text, Structured: answer.Structured}.JSON()
			return answer, err
		},
		Held: func(handle string) (code.Answer, error) {
			if handle != "h1" {
				return code.Answer{}, errors.New("unknown handle")
			}
			return code.Answer{Text: "[1,2,3]", JSON: "[1,2,3]"}, nil
		},
	}
}

func call(ctx context.Context, tool string, args rawjson.Value) (code.Answer, error) {
	switch tool {
	case "echo":
		return code.Answer{Text: string(args)}, nil
	case "say":
		return code.Answer{Text: rawjson.Members(args).Text("text"), Structured: rawjson.Members(args).Get("structured")}, nil
	case "ids":
		return code.Answer{Text: `[{"id":1234567890123456789},{"id":-9007199254740993},{"id":1.5e300}]`}, nil
	case "prose":
		return code.Answer{Text: "a\x00é😀\r\n", Structured: rawjson.Value(`{"n":1}`)}, nil
	case "picture":
		return code.Answer{Content: rawjson.Value("[" + image + "]")}, nil
	case "slow":
		time.Sleep(1500 * time.Millisecond)
		return code.Answer{Text: "late"}, nil
	case "hang":
		<-ctx.Done()
		return code.Answer{}, ctx.Err()
	case "again":
		return code.Answer{}, code.Run(ctx, program("await tools.again()")).Err
	case "denied":
		return code.Answer{}, code.Refused(errors.New("Denied by the hook no"))
	}
	return code.Answer{}, errors.New("it broke")
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`return args.n + 1`:                           "3",
		"\uFEFF#!/usr/bin/env x\r\nreturn 'a' // end": "a",
		`const result = await tools.echo({a: 1}), args = 2; return result.json.a + args`: "3",
		`return await tools["echo"]()`:                                      "{}",
		`const r = await tools.prose(); return [r.text, r.json, r.content]`: `["a\u0000é😀\r\n",{"n":1},[{"type":"text","text":"a\u0000é😀\r\n"}]]`,
		`return (await tools.echo((await tools.ids()).json)).text`:          `[{"id":1234567890123456789},{"id":-9007199254740993},{"id":1.5e+300}]`,
		`return JSON.stringify(JSON.parse((await tools.ids()).text)[0])`:    `{"id":1234567890123456789}`,
		`return result("h1").json.length + (await result("h1")).json[0]`:    "4",
		`return new Map([["a", new Set([1])]])`:                             `{"a":[1]}`,
		`try { await tools.denied() } catch (e) { return e.message }`:       "denied: Denied by the hook no",
		`await new Promise(done => setTimeout(done, 5)); return 1`:          "1",
		`setTimeout(() => {}, 5e5); return atob(btoa("é?"))`:                "é?",

		// Programs as models write them.
		`(async () => { await tools.echo(); return 1 })()`:                                 "1",
		"// Count.\nconst n = 2;\nawait (async () => n)(); // done":                        "2",
		`async () => { return (await tools.echo(args)).json.n }`:                           "2",
		`export default async function (args) { return args.n }`:                           "2",
		"```js\nconst a = '```';\nreturn a\n```\n":                                         "```",
		"async function main() { return 3 }\n\nmain().catch(console.error)":                "3",
		"const log = [], f = () => log.push(1);\nfor (const _ of [1, 2])\nf()\nreturn log": "[1,1]",
		"let n = 0; const f = () => console.log(++n)\nwhile (n < 2)\nf()":                  "1\n2",

		// What is passed on stays as it is.
		`return tools.say({text: "3.10"})`:                                               "3.10",
		`return tools.say({text: "1234e56"})`:                                            "1234e56",
		`return tools.say({text: '{"a": 1.0}\n'})`:                                       "{\"a\": 1.0}\n",
		`return Promise.all(["3.10", "3", '"a"', "[1]"].map(text => tools.say({text})))`: `["3.10",3,"\"a\"",[1]]`,
		`const {json} = await tools.say({text: '{"a":1.00000000000000000001,"b":0.12345678901234567890123}'});
		 return [(await tools.echo(json)).text, (await tools.echo({c: json.b, d: 1})).text, JSON.stringify(json)].join()`: "" +
			`{"a":1.00000000000000000001,"b":0.12345678901234567890123},{"c":0.12345678901234567890123,"d":1},` +
			`{"a":1.00000000000000000001,"b":0.12345678901234567890123}`,
		`const r = await tools.say({text: "[1]", structured: {n: 2}}); return [r.json, r.structuredContent]`: `[[1],{"n":2}]`,
		`return {mean: 0 / 0}`: `{"mean":"NaN"}`,
		`const all = await Promise.all(Array.from({length: 50}, (_, i) => tools.echo({i})));
		 return all.reduce((sum, r) => sum + r.json.i, 0)`: "1225",
		`return [typeof require, typeof process, typeof fetch, typeof std, typeof os, typeof hostSay].join()`: strings.Repeat(",undefined", 6)[1:],
	} {
		report := code.Run(t.Context(), program(source))
		if got, _ := report.Output(); got != want || report.Err != nil {
			t.Errorf("%s\ngave %s, %v\nwant %s", source, got, report.Err, want)
		}
	}
}

func TestFailures(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"let a = 1;\nlet b = ;\nreturn a":                   "at line 2: let b = ;",
		"if (args) {\nreturn 1":                             "SyntaxError",
		"const a = 1;\n\na.b.c":                             "at line 3: a.b.c",
		"await tools.echo();\nawait tools.denied()":         "Denied by the hook no\nat line 2",
		`throw {why: "no"}`:                                 `{"why":"no"}`,
		`result("h2")`:                                      "unknown handle",
		`await import("os")`:                                "could not load module",
		`await new Promise(() => {})`:                       "nothing will settle",
		`await new Promise(done => setTimeout(done, 1e12))`: "limit of 10m",
		`setInterval(() => {}, 1000)`:                       "clear it",
		`[1].forEach(async () => { throw new Error("lost") }); return "all written"`:         "Error: lost",
		"async function main() {\n  await tools.broken()\n}\nmain(); console.log('started')": "it broke\nat line 2",
		`tools.broken(); return 1`:                                     "it broke",
		`await tools.echo({text: tools.echo()})`:                       "text is a Promise",
		`await tools.echo({page: Number("x")})`:                        "page is NaN",
		`await tools.echo({ids: new Set([1])})`:                        "ids is a Set",
		`return (1).toLocaleString("de-DE")`:                           "only en-US",
		`return new URL("https://bücher.example")`:                     "not supported",
		`return Buffer.from([255]).toString()`:                         "not UTF-8",
		`await tools.echo({id: 1234567890123456789})`:                  "write it as a BigInt",
		`const f = () => f() + 1; f()`:                                 "recursion",
		`const a = []; for (;;) a.push(new ArrayBuffer(1 << 26))`:      "256 MiB of memory",
		`const line = "x".repeat(1 << 20); for (;;) console.log(line)`: "limit of 16 MiB",
		`return "x".repeat(17 << 20)`:                                  "limit of 16 MiB",
		`for (;;) try { await tools.broken() } catch {}`:               "limit of 1000 calls",
		`await tools.again()`:                                          "only 4 deep",
		strings.Repeat(" ", code.MaxSourceBytes+1):                     "limit of 1 MiB",
	} {
		if err := code.Run(t.Context(), program(source)).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngave %v\nwant %s", source, err, want)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		`for (;;) {}`,
		`for (;;) await null`,
		`tools.hang(); for (;;) {}`,
		`for (;;) await new Promise(done => setTimeout(done, 0))`,
		`/(a+)+$/.test("a".repeat(64) + "b")`,
		`new Array(4e9).join("")`,
	} {
		p := program("console.log('began');" + source)
		p.Time = 200 * time.Millisecond
		if err := code.Run(t.Context(), p).Err; err == nil || !strings.Contains(err.Error(), "limit of 200ms") {
			t.Errorf("%s gave %v", source, err)
		}
	}
}

func TestWaitingForToolsIsFree(t *testing.T) {
	t.Parallel()
	p := program(`await tools.slow(); await tools.slow(); return (await tools.slow()).text`)
	p.Time = 4 * time.Second
	report := code.Run(t.Context(), p)
	if got, _ := report.Output(); got != "late" {
		t.Errorf("got %q, %v", got, report.Err)
	}
}

func TestTimersDoTheirWorkAndSleepIsFree(t *testing.T) {
	t.Parallel()
	var called []time.Duration
	start := time.Now()
	p := program(`const sleep = ms => new Promise(done => setTimeout(done, ms));
		await sleep(3100);
		[1, 2].forEach(async n => { await sleep(300 * n); await tools.echo() });
		return "started"`)
	p.Time = 3 * time.Second
	p.Queue = func(string) string {
		called = append(called, time.Since(start))
		return ""
	}
	if err := code.Run(t.Context(), p).Err; err != nil || len(called) != 2 || called[1] < 3690*time.Millisecond {
		t.Errorf("got %v, with calls after %v", err, called)
	}
}

func TestCallsInOneQueueTakeTurns(t *testing.T) {
	t.Parallel()
	var order []byte // the race detector watches it
	p := program(`await Promise.all([..."abcdefghij!kl"].map(n => tools.write({n})))`)
	p.Queue = func(string) string { return "server" }
	p.Call = func(_ context.Context, _ string, args rawjson.Value) (code.Answer, error) {
		name := rawjson.Members(args).Text("n")
		order = append(order, name...)
		if name == "!" {
			return code.Answer{}, errors.New("it broke")
		}
		if name == "k" {
			time.Sleep(time.Second) // the program hears of the failure meanwhile
		}
		return code.Answer{}, nil
	}
	report := code.Run(t.Context(), p)
	if !strings.HasPrefix(string(order), "abcdefghij!") || !strings.HasSuffix(report.Calls(), `write {"n":"l"}: not run`) {
		t.Errorf("called %s, and reported %s", order, report.Calls())
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	p := program(`console.log("began", {a: 1}); tools.hang(); for (;;) {}`)
	p.Call = func(ctx context.Context, tool string, args rawjson.Value) (code.Answer, error) {
		cancel()
		return call(ctx, tool, args)
	}
	report := code.Run(ctx, p)
	_, logs := report.Output()
	if !errors.Is(report.Err, context.Canceled) || logs != `began {"a":1}` ||
		!strings.HasSuffix(report.Calls(), "hang {}: cancelled, and may have run") {
		t.Errorf("got %v, logs %q, calls %q", report.Err, logs, report.Calls())
	}
}

func TestReportOfCalls(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`await tools.echo()`: "",
		`await tools.echo({a: 1}); await tools.broken().catch(() => {}); await tools.denied()`: "" +
			"echo {\"a\":1}: ok\nbroken {}: failed\ndenied {}: not run",
		`for (let i = 0; i < 45; i++) await tools.echo({i}); throw 1`: "5 × echo: ok\necho {\"i\":5}: ok",
		`[1].forEach(async () => { await tools.echo(); await tools.denied().catch(() => {}) })`: "" +
			"1 of the program's 2 calls did not succeed:\ndenied {}: Denied by the hook no",
	} {
		got := code.Run(t.Context(), program(source)).Calls()
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngave %s\nwant %s", source, got, want)
		}
	}
}

func TestImagesStayImages(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"r", "r.content", "r.content[0]"} {
		report := code.Run(t.Context(), program("const r = await tools.picture(); return "+ending))
		if text, _ := report.Output(); text != "" || len(report.Media) != 1 || string(report.Media[0]) != image {
			t.Errorf("%s gave %s, %v", ending, report.Media, report.Err)
		}
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"for (;;) {}":                    "",
		"}); for (;;) {} (function () {": "",
		"1;\nreturn (;":                  "at line 2",
		strings.Repeat("(", 200_000):     "SyntaxError",
		strings.Repeat("[", 200_000):     "SyntaxError",
	} {
		err := code.Check(source)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gave %v, want %q", source, err, want)
		}
	}
}
