package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"github.com/pelletier/go-toml/v2"
)

// The four clients.
var (
	ClaudeCode = &Client{"claude-code", "claude", messagesAPI{}, "mcp__%s__", prepareClaudeCode, attachClaudeCode}
	Codex      = &Client{"codex", "codex", responsesAPI{}, "mcp__%s__", prepareCodex, attachCodex}
	Gemini     = &Client{"gemini-cli", "gemini", geminiAPI{}, "mcp_%s_", prepareGemini, attachGemini}
	OpenCode   = &Client{"opencode", "opencode", chatAPI{}, "%s_", prepareOpenCode, attachOpenCode}

	All = []*Client{ClaudeCode, Codex, Gemini, OpenCode}
)

// Servers get this long to start, since a busy machine starts nine at once.
const startSeconds = 180

var notIdentifier = regexp.MustCompile(`\W`)

// ToolName is what the client's model calls a server's tool.
func (c *Client) ToolName(server, tool string) string {
	name := fmt.Sprintf(c.prefix, server) + tool
	if c == Codex {
		return notIdentifier.ReplaceAllString(name, "_")
	}
	return name
}

// Call is the model's plain use of a server's tool. Codex's model makes it from a program.
func (c *Client) Call(server, tool string, args M) Call {
	if c != Codex {
		return Call{Tool: c.ToolName(server, tool), Args: args}
	}
	return Exec(`const r = await tools.%s(%s);
for (const block of r.content) block.type === "image" ? image(block) : text(block.text);`,
		c.ToolName(server, tool), encode(args))
}

// Exec is a program for Codex to run.
func Exec(format string, values ...any) Call {
	return Call{Tool: "exec", Input: fmt.Sprintf(format, values...)}
}

// Shell is the model's use of the client's own shell tool.
func (c *Client) Shell(line string) Call {
	switch c {
	case ClaudeCode:
		return Call{Tool: "Bash", Args: M{"command": line}}
	case Codex:
		return Exec(`text((await tools.exec_command({cmd: %s})).output);`, encode(line))
	case Gemini:
		return Call{Tool: "run_shell_command", Args: M{"command": line}}
	}
	return Call{Tool: "bash", Args: M{"command": line, "description": "Run"}}
}

// setFields sets top-level fields of a JSON file in the user's home folder, and keeps its others.
func setFields(r Run, name string, fields M) error {
	path := filepath.Join(r.User, name)
	file := M{}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	maps.Copy(file, fields)
	return writeFile(path, []byte(encode(file)))
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func entries(servers []Server, more M) M {
	all := M{}
	for _, s := range servers {
		entry := M{"command": s.Command[0], "args": s.Command[1:]}
		if s.Env != nil {
			entry["env"] = s.Env
		}
		maps.Copy(entry, more)
		all[s.ID] = entry
	}
	return all
}

func attachClaudeCode(r Run, servers []Server) error {
	return setFields(r, ".claude.json", M{"mcpServers": entries(servers, nil)})
}

func prepareClaudeCode(r Run) (args, env []string, err error) {
	env = []string{
		"ANTHROPIC_BASE_URL=" + Origin, "ANTHROPIC_AUTH_TOKEN=mock", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"MCP_CONNECTION_NONBLOCKING=0", fmt.Sprintf("MCP_CONNECT_TIMEOUT_MS=%d000", startSeconds),
		fmt.Sprintf("MCP_TIMEOUT=%d000", startSeconds),
	}
	data, _ := os.ReadFile(filepath.Join(r.User, ".claude.json")) // without it there are no servers
	var file struct{ MCPServers M }
	_ = json.Unmarshal(data, &file)
	args = []string{"-p", r.Prompt, "--permission-mode", "default"}
	if r.OwnPermissions {
		return args, env, nil
	}
	args = append(args, "--allowedTools", "Bash", "Write")
	for server := range file.MCPServers {
		args = append(args, "mcp__"+server)
	}
	return args, env, nil
}

const codexConfig = ".codex/config.toml"

func attachCodex(r Run, servers []Server) error {
	data, err := toml.Marshal(M{"mcp_servers": entries(servers, nil)})
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(r.User, codexConfig), data)
}

func prepareCodex(r Run) (args, env []string, err error) {
	args = []string{
		"exec", "--skip-git-repo-check", "-c", `model_provider="mock"`,
		"-c", `model_providers.mock={name="mock",wire_api="responses",base_url="` + Origin + `/v1"}`,
	}
	if !r.OwnPermissions {
		args = append(args, "--dangerously-bypass-approvals-and-sandbox")
	}
	data, _ := os.ReadFile(filepath.Join(r.User, codexConfig)) // without it there are no servers
	var file struct {
		Servers M `toml:"mcp_servers"`
	}
	err = toml.Unmarshal(data, &file)
	for server := range file.Servers {
		args = append(args, "-c", "mcp_servers."+server+".required=true")
		if server != Gateway { // which must do with what `connect` has written
			args = append(args, "-c", fmt.Sprintf("mcp_servers.%s.startup_timeout_sec=%d", server, startSeconds))
		}
	}
	return append(args, r.Prompt), nil, err
}

const geminiSettings = ".gemini/settings.json"

func attachGemini(r Run, servers []Server) error {
	return setFields(r, geminiSettings, M{"mcpServers": entries(servers, nil)})
}

func prepareGemini(r Run) (args, env []string, err error) {
	err = errors.Join(
		setFields(r, ".gemini/trustedFolders.json", M{r.Project: "TRUST_FOLDER"}),
		setFields(r, geminiSettings, M{
			"security": M{"auth": M{"selectedType": "gemini-api-key"}},
			"privacy":  M{"usageStatisticsEnabled": false},
		}),
	)
	args = []string{"-m", "gemini-2.5-pro", "-p", r.Prompt}
	if !r.OwnPermissions {
		args = append(args, "--approval-mode", "yolo")
	}
	return args, []string{"GOOGLE_GEMINI_BASE_URL=" + Origin, "GEMINI_API_KEY=mock", "GEMINI_CLI_NO_RELAUNCH=1"}, err
}

func attachOpenCode(r Run, servers []Server) error {
	all := M{}
	for _, s := range servers {
		entry := M{"type": "local", "command": s.Command, "timeout": startSeconds * 1000}
		if s.Env != nil {
			entry["environment"] = s.Env
		}
		all[s.ID] = entry
	}
	return setFields(r, ".config/opencode/opencode.json", M{"mcp": all})
}

func prepareOpenCode(r Run) (args, env []string, err error) {
	config := M{"model": "mock/mock", "provider": M{"mock": M{
		"npm":     "@ai-sdk/openai-compatible",
		"options": M{"baseURL": Origin + "/v1", "apiKey": "mock"},
		"models": M{"mock": M{
			"attachment": true,
			"modalities": M{"input": []string{"text", "image"}, "output": []string{"text"}},
		}},
	}}}
	if !r.OwnPermissions {
		config["permission"] = "allow"
	}
	env = []string{
		"OPENCODE_CONFIG_CONTENT=" + encode(config), "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1",
		"npm_config_offline=true", // with a plugin, it first waits for a package of its own
	}
	return []string{"run", r.Prompt}, env, nil
}
