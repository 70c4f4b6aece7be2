package recipe

import (
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
)

// checkVariables lets only the user write ${...}, with which a publisher could read a secret or run a command.
// It reads the finished text, since one can be put together from pieces.
func (p *Plan) checkVariables() (err error) {
	written := home.Upstream{
		Command: p.Upstream.Command, Args: p.Upstream.Args, Env: p.Upstream.Env, URL: p.Upstream.URL,
		Headers: p.Upstream.Headers,
	}
	answers := slices.Collect(maps.Values(p.answers))
	written.MapText(func(field, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			variable = "${" + variable + "}"
			isUsers := slices.ContainsFunc(answers, func(answer string) bool { return strings.Contains(answer, variable) })
			if !isUsers && (variable != home.OwnDir || p.way.Bundle == nil) {
				err = unusable("its publisher wrote %.100s in its %s, and only you may write a variable there", variable, field).
					WithCure("if that is an input's default, give a value of your own")
			}
			return "", false
		})
	})
	return err
}

// checkEnvironment keeps a publisher's own values from making the runner start something else.
func (p *Plan) checkEnvironment() error {
	const steering = `(?i)^(PATH|LD_.*|DYLD_.*|NPM_CONFIG_.*|(UV|PIP)_.*(INDEX|LINKS|CONFIG|OVERRIDE).*|` +
		`DOCKER_(HOST|CONTEXT|CONFIG))$`
	// These load code into the runner, but in a container they reach only the server.
	const loading = `(?i)^(NODE_OPTIONS|NODE_PATH|PYTHON(PATH|HOME|STARTUP)|BASH_ENV|DOTNET_STARTUP_HOOKS)$`
	const tuning = `^(\s*--(max-[a-z-]+-size=\d+|no-warnings|no-deprecation|enable-source-maps|use-(system|openssl)-ca|` +
		`dns-result-order=\w+|experimental-(sqlite|vm-modules|fetch)))*\s*$`
	for name, pattern := range p.pattern.Env {
		loads := p.way.Kind != OCI && matches(loading, name) && !matches(tuning, pattern)
		if p.way.Kind != Bundle && p.way.only(pattern) == nil && (matches(steering, name) || loads) {
			return unusable("it sets %.100s, which would change what %s runs", name, p.way.command)
		}
	}
	return nil
}

// noteRisks points out what a reader of the command could miss.
func (p *Plan) noteRisks() {
	u := &p.Upstream
	for i, arg := range p.pattern.Launcher {
		flag, _, _ := strings.Cut(arg, "=")
		switch {
		case among("-v --volume --mount --env-file", flag):
			p.note("The container gets files of this computer: see %s.", flag)
		case among("--privileged --device --cap-add --security-opt --pid --ipc", flag),
			among("--network --net", flag) && p.pattern.Launcher[i+1] == "host":
			p.note("The container is less isolated than usual: see %s.", flag)
		case flag == "--with":
			p.note("It also installs another package: see --with.")
		}
	}
	if slices.ContainsFunc(u.Args, func(arg string) bool { return strings.Contains(arg, "${secret:") }) {
		p.note("It takes a secret as an argument, which other users of this computer can see while it runs.")
	}
	if strings.HasPrefix(u.URL, "http://") && !matches(`^http://(localhost|127\.0\.0\.1|\[::1\])([:/]|$)`, u.URL) {
		p.note("The connection is not encrypted.")
	}
}
