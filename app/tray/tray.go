//go:build desktop || dev || bindings

// Package tray is the app's icon and menu in the system tray, drawn from state.
package tray

import (
	"embed"
	"runtime"
	"strings"
	"sync"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/visible"
)

// State is what the icon says. Each is the name of a file in icons.
type State string

// The states of the icon.
const (
	Fine      State = "fine"
	Paused    State = "paused"
	Attention State = "attention"
)

// Switch is an item with a tick.
type Switch struct {
	Label string
	On    bool
	Set   func(on bool)
}

// Menu is all that the tray shows. The number of Switches must stay the same.
type Menu struct {
	State      State
	Status     string
	Approvals  []string // one line for each call that waits
	Switches   []Switch
	Upstreams  []Switch
	Open, Quit func()
}

// Items cannot be inserted later, so this many wait, hidden, at the top.
const approvalItems = 3

//go:embed icons
var icons embed.FS

// item is what the tray libraries' menu items have in common.
type item interface {
	SetTitle(string)
	Check()
	Uncheck()
	Show()
	Hide()
	Enable()
	Disable()
}

// entry is an item and what it shows now, so that only changes reach the desktop.
type entry struct {
	item
	label      string
	on, hidden bool
	click      func()
}

// Tray is the icon. There is one in a process.
type Tray struct {
	ready chan struct{}

	mu                             sync.Mutex // guards the fields below, and the library's items
	state                          State
	status, submenu, open, quit    *entry
	approvals, switches, upstreams []*entry
}

// Start must be called on the main goroutine, before the window's loop, which then serves the tray too.
func Start() *Tray {
	t := &Tray{ready: make(chan struct{})}
	register(func() { close(t.ready) })
	return t
}

// Watch reports whether the icon can be seen, once it has been made and at each change. Until then there is
// no tray, and nothing is drawn. On Windows that can be for ever, if the taskbar was not there yet at login.
func (t *Tray) Watch(changed func(present bool)) {
	go func() {
		<-t.ready
		watchHost(changed)
	}()
}

// Stop takes the icon away.
func (t *Tray) Stop() { unregister() }

// Draw brings the icon and its menu in line with m.
func (t *Tray) Draw(m Menu) {
	if !chans.Poll(t.ready) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state != m.State {
		t.state = m.State
		name := map[string]string{"windows": ".ico", "darwin": "-template.png", "linux": ".png"}[runtime.GOOS]
		icon, _ := icons.ReadFile("icons/" + string(m.State) + name)
		setIcon(icon)
	}
	if t.status == nil {
		t.build(len(m.Switches))
	}
	t.status.show(m.Status, nil)
	for i, e := range t.approvals {
		if i < len(m.Approvals) {
			e.show(m.Approvals[i], m.Open)
		} else {
			e.hide()
		}
	}
	for i, s := range m.Switches {
		t.switches[i].showSwitch(s)
	}
	t.drawUpstreams(m.Upstreams)
	t.open.show("Open ToolFunnel", m.Open)
	t.quit.show("Quit", m.Quit)
}

func (t *Tray) build(switches int) {
	t.status = t.add(nil, false)
	t.status.Disable()
	for range approvalItems {
		t.approvals = append(t.approvals, t.add(nil, false))
	}
	addSeparator()
	for range switches {
		t.switches = append(t.switches, t.add(nil, true))
	}
	t.submenu = t.add(nil, false)
	addSeparator()
	t.open = t.add(nil, false)
	t.quit = t.add(nil, false)
}

func (t *Tray) drawUpstreams(upstreams []Switch) {
	if len(upstreams) == 0 {
		t.submenu.hide()
		return
	}
	t.submenu.show("Upstreams", nil)
	for len(t.upstreams) < len(upstreams) {
		t.upstreams = append(t.upstreams, t.add(t.submenu.item, true))
	}
	for i, e := range t.upstreams {
		if i < len(upstreams) {
			e.showSwitch(upstreams[i])
		} else {
			e.hide()
		}
	}
}

func (t *Tray) add(parent item, tick bool) *entry {
	added, clicks := addItem(parent, tick)
	e := &entry{item: added}
	go func() {
		for range clicks {
			t.mu.Lock()
			click := e.click
			if tick { // GTK moves the tick itself, so the next Draw must set it whatever happens
				e.label = ""
			}
			t.mu.Unlock()
			if click != nil {
				go click()
			}
		}
	}()
	return e
}

func (e *entry) show(label string, click func()) {
	e.click = click
	if e.label != label {
		e.label = label
		e.SetTitle(literal(label))
	}
	if e.hidden {
		e.hidden = false
		e.Show()
	}
}

func (e *entry) showSwitch(s Switch) {
	outdated := e.on != s.On || e.label == ""
	e.show(s.Label, func() { s.Set(!s.On) })
	e.on = s.On
	if outdated && s.On {
		e.Check()
	} else if outdated {
		e.Uncheck()
	}
}

func (e *entry) hide() {
	e.click = nil
	if !e.hidden {
		e.hidden = true
		e.Hide()
	}
}

// literal makes text one short line in which no character marks a mnemonic.
func literal(text string) string {
	const maxLength = 70
	text = visible.Brief(strings.Join(strings.Fields(text), " "), maxLength)
	if marker := map[string]string{"linux": "_", "windows": "&"}[runtime.GOOS]; marker != "" {
		return strings.ReplaceAll(text, marker, marker+marker)
	}
	return text
}
