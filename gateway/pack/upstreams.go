package pack

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

// packUpstreams writes only the fields that we know, since any other could hold anything.
func (p *packer) packUpstreams() {
	var upstreams []*home.Upstream
	for _, u := range p.snapshot.Servers.Upstreams {
		if u.Problem != nil {
			p.refuse("the upstream %s is faulty: %v", u.ID, u.Problem)
			continue
		}
		upstreams = append(upstreams, p.portableUpstream(u))
		if u.HoldChanged { // its pins are then part of the gate
			source := pins.Path(p.home, u.ID)
			if data, err := os.ReadFile(source); err == nil {
				p.files["mcp/pins/"+filepath.Base(source)] = file{data: data}
			}
		}
	}
	p.put(home.ServersFile, rawjson.Of("version", 1, "upstreams", upstreams, "expose", p.snapshot.Servers.Expose))
}

func (p *packer) portableUpstream(original *home.Upstream) *home.Upstream {
	u := *original
	u.Installed = nil // its pattern may name folders of this computer
	if u.Sandbox != nil {
		u.Sandbox = p.portableSandbox(original)
	}
	if u.IsInPlace() {
		return &u
	}
	if u.Project != "" {
		p.warn("the upstream %s is bound to a project folder here, so it is switched off in the pack", u.ID)
		u.Project = ""
		u.Enabled = new(false)
	}
	own, _ := paths.SmallExecutable()
	if paths.Real(u.Command) == own ||
		slices.Contains([]string{"toolfunnel", "toolfunnel.exe"}, filepath.Base(u.Command)) {
		u.Command = home.OwnExecutable
	}
	packed := u.MapText(func(field, key, text string) string {
		if field == "command" {
			text = bareName(text)
		}
		return p.portablePath(&u, field, key, withoutSecretDefaults(text))
	})
	packed = packed.ReplaceSecrets(func(field, key, secret string) string {
		if isPlainSetting(field, key, secret) {
			return secret
		}
		return p.values.replace(&u, field, key, Secret, secret)
	})
	return packed.MapText(func(_, _, text string) string { return p.values.references(&u, text) })
}

// portableSandbox grants no folder but the project. Which of the recipient's files a server gets is for them to say.
func (p *packer) portableSandbox(u *home.Upstream) *home.Sandbox {
	isFixed := func(grant string) bool { return !strings.HasPrefix(grant, home.ProjectDir) }
	s := u.Sandbox.Clone()
	if slices.ContainsFunc(s.Paths(), isFixed) {
		p.warn("the sandbox of %s grants folders of this computer, which the pack leaves out", u.ID)
	}
	s.Read = slices.DeleteFunc(s.Read, isFixed)
	s.Write = slices.DeleteFunc(s.Write, isFixed)
	return s
}

// withoutSecretDefaults turns ${env:TOKEN:-value} into ${env:TOKEN}.
func withoutSecretDefaults(text string) string {
	return home.ReplaceVariables(text, func(variable string) (string, bool) {
		reference, _, hasDefault := strings.Cut(variable, ":-")
		return "${" + reference + "}", hasDefault && redact.HintsAtSecret(reference)
	})
}

// isPlainSetting picks the few variables and headers that are surely no secret.
// Some of them, such as READ_ONLY=true, keep the recipient safe.
func isPlainSetting(field, key, value string) bool {
	if field != "env" && field != "headers" || redact.HintsAtSecret(key) {
		return false
	}
	plainName := regexp.MustCompile(
		`(?i)(^|[_-])(level|mode|env|region|format|toolsets|lang|locale|tz|encoding|version|accept|content-type)$`)
	return regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|\d{1,5})$`).MatchString(value) ||
		plainName.MatchString(key) && regexp.MustCompile(`^[\w./,+-]{1,40}$`).MatchString(value)
}

// portablePath rewrites a path that is all of text, follows --flag=, or starts a
// volume such as /data:/mnt. One that travels is named through the home, and any other becomes a Value.
func (p *packer) portablePath(u *home.Upstream, field, key, text string) string {
	parts := regexp.MustCompile(`(?s)^(-[\w-]+=|file://)?(.*?)(:/[^/].*)?$`).FindStringSubmatch(text)
	before := parts[1]
	place := parts[2]
	after := parts[3]
	if filepath.VolumeName(place+after) != "" && len(place) == 1 { // C:/data
		place += after
		after = ""
	}
	relative := !filepath.IsAbs(place)
	if place == "" || relative && (u.Cwd != "" || !strings.ContainsAny(place, `/\.`) || strings.Contains(place, "${")) {
		return text
	}
	source := paths.Real(p.home.Path(place))
	info, err := os.Stat(source)
	userHome, _ := os.UserHomeDir()
	switch inHome := paths.Within(paths.Real(p.home.Dir), source); {
	case inHome && (err != nil || p.sources[source]):
		if relative {
			return text
		}
		return before + home.OwnDir + filepath.ToSlash(strings.TrimPrefix(source, paths.Real(p.home.Dir))) + after
	case isSystemPath(source) || err != nil && (relative || userHome == "" || !paths.Within(paths.Real(userHome), source)):
		return text // the same everywhere, or perhaps a path in a container
	}
	kind := File
	if err == nil && info.IsDir() {
		kind = Directory
	}
	return before + p.values.replace(u, field,
		cmp.Or(strings.TrimSuffix(strings.TrimPrefix(before, "file://"), "="), key), kind, place) + after
}

// role says what a field is to its upstream, and gives a word for naming its Value.
func role(field, key, kind string) (description, word string) {
	switch {
	case field == "env":
		return "the variable " + key, key
	case field == "headers":
		return "the header " + key, key
	case field == "oauth":
		return "the OAuth client secret", "client_secret"
	case field == "url":
		return "the key in the address", "url_key"
	case field == "cwd":
		return "the working folder", "cwd"
	case field == "command":
		return "the program", "program"
	case regexp.MustCompile(`^--[a-z][a-z_-]*$`).MatchString(key): // any other argument before it may be a secret itself
		return "the argument of " + key, key
	}
	return fmt.Sprintf("a %s among the arguments", kind), kind
}
