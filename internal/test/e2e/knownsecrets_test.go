package e2e

import (
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

const secretMark = "[secret hidden by ToolFunnel]"

func TestConfiguredTokensStayIn(t *testing.T) {
	t.Parallel()
	const stored, inherited, inScript = "Zq8/xT2+kL9mPv4w", "h7Kd93jSl20Qpx", "9fK2mQ7xLp41ZtVb"
	h := harness.NewHome(t)
	h.Env = append(h.Env, "SOME_API_KEY="+inherited)
	holder := h.FixtureEntry("holder")
	holder["env"] = M{"SERVICE_TOKEN": stored, "DB_PASSWORD": "password", "MODE": "production-europe"}
	h.Upstream(holder)
	h.Fixture("other")
	h.Fixture("crasher", "-die", "fatal: $SOME_API_KEY was refused")
	h.Write("tools/scripts/report.py", `API_KEY = "`+inScript+`"`)
	withScripts(h, nil, shellTool("dump", "cat mcp/expose.json tools/scripts/report.py"))
	c := h.Connect()

	dumped := c.Run("dump", M{"path": h.Project}).OK().Text()
	harness.Lacks(t, dumped, stored, inScript)
	harness.Contains(t, dumped, secretMark, "production-europe", `password`)
	for _, variable := range []string{"SERVICE_TOKEN", "SOME_API_KEY"} {
		harness.Equal(t, c.Run("holder_whoami", M{"variable": variable}).JSON().Get("value").Str, secretMark)
	}
	harness.Lacks(t, c.Run("crasher_echo", M{}).Fails("was refused").Raw, inherited)

	for _, args := range []any{
		M{"a": []string{"x" + stored}}, M{inherited: 1}, M{"text": "KEY=" + secretMark},
		harness.Raw(`{"a":"\u005a` + stored[1:] + `"}`), M{"url": "https://example.com/?k=Zq8%2FxT2%2BkL9mPv4w"},
	} {
		c.Run("other_echo", args).Fails("approval")
	}
	harness.Equal(t, len(h.Received("other", "tools/call")), 0)
	c.Run("other_echo", M{"text": "the password of production-europe"}).OK()

	h.Hooks()
	approving := h.Connect(harness.Options{Answer: harness.Approving})
	failed := approving.Run("other_reply", M{"error": M{"code": 1, "message": "bad " + stored, "data": M{"key": stored}}})
	harness.Equal(t, strings.Count(failed.Fails().Text(), secretMark), 2)
}

func TestRulesAboutSecrets(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("aB3", 12)
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Run("hooks", "enable", "post-tool-use/redact-secrets")
	c := h.Connect()
	harness.Equal(t, c.Run("up_echo", M{"env": "A=1\nKEY=" + token}).OK().JSON().Get("env").Str, "A=1\nKEY="+secretMark)
	approving := h.Connect(harness.Options{Answer: harness.Approving})
	approving.Run("up_write", M{"path": h.Project + "/.env", "text": "KEY=" + secretMark}).Fails("redact-secrets")

	h.Run("hooks", "enable", "no-secrets-out")
	c.Run("up_echo", M{"text": token}).Fails("no-secrets-out")
	c.Run("hash", M{"text": token}).OK()
}
