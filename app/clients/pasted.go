package clients

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/paste"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/redact"
)

// readPasted reads servers from what a README offers. A name, if given, is for the only server in it.
func (m *Manager) readPasted(snippet, name string) ([]*Server, error) {
	pasted, err := paste.Read(snippet)
	switch {
	case err != nil:
		return nil, err
	case name != "" && len(pasted) > 1:
		return nil, problem.InField("id", "the snippet holds %d servers, which cannot all be called %q", len(pasted), name).
			WithCure("leave the name out")
	case name == "" && slices.ContainsFunc(pasted, func(s paste.Server) bool { return s.Name == "" }):
		return nil, problem.InField("id", "the snippet does not name its server").WithCure("give it an id")
	}
	var servers []*Server
	for _, found := range pasted {
		s := &Server{Name: cmp.Or(name, found.Name), entry: entry.Unwrapped(found.Entry)}
		s.guards = guards.NewReader(m.Machine, catalog.Pasted).Read(guards.Server{Name: s.Name, Entry: s.entry})
		servers = append(servers, s)
		if entry.IsToolFunnel(s.Name, s.entry) {
			s.skip(errors.New("it is ToolFunnel itself"))
			continue
		}
		m.convert(catalog.Pasted, s)
		if s.upstream != nil {
			s.noteWhatToFillIn()
		}
	}
	return servers, nil
}

func (s *Server) noteWhatToFillIn() {
	var places []string
	s.upstream.MapText(func(field, key, text string) string {
		isNamed := field == "env" || field == "headers"
		namesVariable := field == "args" && (key == "-e" || key == "--env") && !strings.Contains(text, "=")
		isBlank := isNamed && text == "" && redact.NamesSecret(key)
		if isNamed {
			field += "." + key
		}
		if isBlank || !namesVariable && redact.HoldsPlaceholder(text) {
			places = append(places, field)
		}
		return text
	})
	for _, place := range entry.Union(places) {
		s.note("Replace the placeholder in %s.", place)
	}
	secrets, _ := entry.VariablesIn(s.upstream, "secret")
	for _, secret := range secrets {
		s.Problems = append(s.Problems,
			problem.New(problem.NotFound, "it needs the secret %s", secret).WithAction(problem.SetSecret, secret))
	}
}
