package remote

import (
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func tokenFor(home *harness.Home, name string) string {
	return strings.TrimSpace(home.Run("tokens", "add", name).Stdout)
}

func TestPrometheusScrapesTheMetrics(t *testing.T) {
	t.Parallel()
	installed(t, "")
	home := harness.NewHome(t)
	home.Fixture("up")
	home.Fixture(`odd "name" \ é`)
	token := tokenFor(home, "prometheus")
	server := home.Serve()
	client := server.Connect(harness.Options{}, token)
	client.Run("up_echo", M{}).OK()
	client.Run("up_echo", M{}).OK()
	client.Run("no such tool", M{}).Fails()
	server.Do("GET", "/metrics", "")

	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = strings.NewReader(server.Do("GET", "/metrics", "", "Authorization", "Bearer "+token).Text())
	if output, err := check.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}

	config := filepath.Join(home.User, "prometheus.yml")
	home.Write(config, M{"scrape_configs": []M{{
		"job_name": "toolfunnel", "scrape_interval": "1s", "authorization": M{"credentials": token},
		"static_configs": []M{{"targets": []string{strings.TrimPrefix(server.Origin, "http://")}}},
	}}})
	address := freeAddress(t)
	start(t, "prometheus", "--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address)
	for query, want := range map[string]string{
		`up`: "1", `toolfunnel_calls_total{tool="up_echo",decision="allow"}`: "2",
		`toolfunnel_call_duration_seconds_bucket{upstream="up",le="+Inf"}`: "2",
		`toolfunnel_upstream_sessions{upstream="up",state="running"}`:      "1",
	} {
		harness.Eventually(t, query+" is "+want, func() bool {
			answer := get("http://" + address + "/api/v1/query?query=" + url.QueryEscape(query))
			return gjson.Get(answer, "data.result.0.value.1").Str == want
		})
	}
}

// The proxy's settings are those in the manual.
func TestCopiesBehindATLSProxy(t *testing.T) {
	t.Parallel()
	installed(t, "")
	team := harness.NewHome(t)
	team.Fixture("up")
	team.Write("toolfunnel.json", M{"serveLegacy": false})
	token := tokenFor(team, "ann")
	copies := []*harness.Server{team.Serve(), team.Serve()}

	dir := t.TempDir()
	certificate := filepath.Join(dir, "gateway.pem")
	key := filepath.Join(dir, "gateway.key")
	must(t, exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=gateway",
		"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate).Run())
	manual := team.Read(harness.Source("docs/teams.md"))
	_, settings, _ := strings.Cut(manual, "```nginx\n")
	settings, _, _ = strings.Cut(settings, "```")
	address := freeAddress(t)
	settings = strings.NewReplacer(
		"127.0.0.1:9001", strings.TrimPrefix(copies[0].Origin, "http://"),
		"127.0.0.1:9002", strings.TrimPrefix(copies[1].Origin, "http://"),
		"listen 443", "listen "+address, "/etc/ssl/gateway.pem", certificate, "/etc/ssl/gateway.key", key,
	).Replace(settings)
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		settings += fmt.Sprintf("%s_temp_path %s;\n", kind, filepath.Join(dir, kind))
	}
	config := filepath.Join(dir, "nginx.conf")
	team.Write(config, "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;\n"+settings+"}")
	start(t, "nginx", "-p", dir, "-c", config, "-e", "stderr")
	harness.Eventually(t, "the proxy listens", func() bool { return get("http://"+address) != "" })

	home := harness.NewHome(t)
	entry := M{"id": "far", "url": "https://" + address + "/mcp", "caFile": certificate}
	entry["headers"] = M{"Authorization": "Bearer " + token}
	home.Upstream(entry)
	client := home.Connect()
	pids := map[int64]bool{}
	for range 6 {
		pids[client.Run("far_toolfunnel_run_tool", M{"name": "up_whoami"}).OK().JSON().Get("pid").Int()] = true
	}
	harness.Equal(t, len(pids), len(copies))
	copies[0].Stop()
	for range 3 {
		client.Run("far_toolfunnel_run_tool", M{"name": "up_whoami"}).OK()
	}
	team.Run("tokens", "remove", "ann")
	client.Run("far_toolfunnel_run_tool", M{"name": "up_whoami"}).Fails("401")
}
