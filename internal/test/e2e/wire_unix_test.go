//go:build unix

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestAnotherOSUserNeedsAToken(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs curl, and root to be another user")
	}
	home := harness.NewHome(t)
	server := home.Serve()
	asNobody := func(token string) string {
		curl := exec.Command("curl", "-s", "-w", " %{http_code}", "-H", "Authorization: Bearer "+token, server.Origin+"/health")
		curl.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		curl.Dir = "/"
		curl.Env = []string{}
		output, _ := curl.Output() // a failure prints no status
		return string(output)
	}
	harness.Contains(t, asNobody(""), " 401", "only the OS user who runs it", "tokens add")
	harness.Equal(t, server.Do("GET", "/health", "").Status, http.StatusOK)
	harness.Contains(t, asNobody(addToken(home, "guest")), " 200")
}

func TestAnAnswerThatCameDuringASuspensionCounts(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	entry := home.FixtureEntry("up")
	entry["timeoutMs"] = 2000
	home.Upstream(entry)
	client := home.Connect()
	done := filepath.Join(home.User, "done")
	var waits []func() gjson.Result
	for range 10 { // on waking, the timer and the reader race
		_, wait := client.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_sleep", "args": M{"until": done}}})
		waits = append(waits, wait)
	}
	harness.Eventually(t, "the calls arrive", func() bool { return len(home.Received("up", "tools/call")) == len(waits) })
	harness.Equal(t, client.Cmd.Process.Signal(syscall.SIGSTOP), nil)
	home.Write(done, "")
	time.Sleep(2500 * time.Millisecond)
	harness.Equal(t, client.Cmd.Process.Signal(syscall.SIGCONT), nil)
	for _, wait := range waits {
		harness.Equal(t, wait().Get("result.content.0.text").Str, "slept")
	}
}

// shellServer is a legacy server with one tool, "act". The two arguments are shell code.
func shellServer(onProbe, onCall string) M {
	script := `reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
while read -r line; do
	id=${line#*\"id\":}; id=${id%%,*}
	case $line in
	*server/discover*) ` + onProbe + `; reply '"error":{"code":-32602,"message":"Invalid request parameters"}';;
	*'"initialize"'*) reply '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}';;
	*tools/list*) reply '"result":{"tools":[{"name":"act","inputSchema":{"type":"object"}}]}';;
	*tools/call*) ` + onCall + `;;
	esac
done`
	return M{"id": "up", "command": "sh", "args": []string{"-c", script}}
}

func TestBytesThatAreNotUTF8BecomeTheReplacementCharacter(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Upstream(shellServer(":", `reply "$(printf '"result":{"content":[{"type":"text","text":"caf\351"}]}')"`))
	remote := newScriptedRemote(t, func(w http.ResponseWriter, r remoteRequest) {
		respondWith(w, "text/event-stream", "data: "+r.answer(strings.Replace(actDone, "done", "caf\xe9", 1))+"\n\n")
	})
	home.Upstream(M{"id": "far", "url": remote.URL})
	client := home.Connect()
	for _, tool := range []string{"up_act", "far_act"} {
		result := client.Run(tool, M{}).OK()
		harness.Equal(t, utf8.ValidString(result.Raw), true)
		harness.Equal(t, result.Text(), "caf\uFFFD")
	}
}

func TestAComplaintAboutOurProbeIsNotQuotedLater(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Upstream(shellServer("echo 'cannot validate the probe' >&2; sleep 0.3", "echo 'the real cause' >&2; exit 1"))
	harness.Lacks(t, home.Connect().Run("up_act", M{}).Fails("the real cause").Text(), "cannot validate")
}

// Each server makes its noise once it has answered a call, and notes every thousandth write that gets through.
func TestAnIdleGatewayBacksOffFromNoise(t *testing.T) {
	for name, noise := range map[string]string{
		"logs":     `echo '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"debug","data":"'$pad'"}}'`,
		"progress": `echo '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"'$pad'"}}'`,
		"junk":     `echo $pad`,
		"blanks":   `echo "$spaces"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := harness.NewHome(t)
			home.Plain = true
			tally := filepath.Join(home.User, "tally")
			home.Upstream(shellServer(":", `reply '"result":`+actDone+`'
				pad=$(printf %0200d 0); spaces=$(printf %200s)
				[ -n "$noisy" ] || while :; do n=$((n+1)); `+noise+`; [ $((n%1000)) != 0 ] || echo >>'`+tally+`'; done &
				noisy=1`))
			client := home.Connect()
			client.Run("up_act", M{}).OK()
			last, since := 0, time.Now()
			harness.Eventually(t, "the noise is held up", func() bool {
				if now := len(home.Read(tally)); now != last {
					last = now
					since = time.Now()
				}
				return last > 0 && time.Since(since) > time.Second
			})
			client.Run("up_act", M{}).OK()
			harness.Equal(t, len(client.Unasked("notifications/progress")), 0)
		})
	}
}
