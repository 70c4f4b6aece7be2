package clients

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"toolfunnel/app/clients/paste"
	"toolfunnel/app/clients/serverlist"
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
		s := &Server{Name: cmp.Or(name, found.Name), entry: found.Entry}
		servers = append(servers, s)
		if isToolFunnel(serverlist.Entry{Name: s.Name, Value: s.entry}) {
			s.skip(errors.New("it is ToolFunnel itself"))
			continue
		}
		m.convert(&client{variables: pastedVariables}, s)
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
	for _, place := range sorted(places) {
		s.note("Replace the placeholder in %s.", place)
	}
	secrets, _ := variablesIn(s.upstream, "secret")
	for _, secret := range secrets {
		s.note("It needs a secret: `toolfunnel secrets set %s`.", secret)
	}
}
