//go:build desktop || dev || bindings

package desktop

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	opener "github.com/pkg/browser"
	framework "github.com/wailsapp/wails/v2"
	"github.com/wailsapp/wails/v2/pkg/options"
	"github.com/wailsapp/wails/v2/pkg/options/assetserver"
	"github.com/wailsapp/wails/v2/pkg/options/linux"
	"github.com/wailsapp/wails/v2/pkg/options/mac"
	"github.com/wailsapp/wails/v2/pkg/options/windows"
	wails "github.com/wailsapp/wails/v2/pkg/runtime"

	"toolfunnel/app/link"
	"toolfunnel/app/tray"
	"toolfunnel/frontend"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/browser"
	"toolfunnel/internal/chans"
)

// trayTimeout is how long an app that was started hidden waits for the desktop's panel, at login.
const trayTimeout = 10 * time.Second

// quitTimeout is how long the window may take to close. An open file dialog would keep it for ever.
const quitTimeout = 2 * time.Second

// drawInterval gathers a burst of news into one redraw.
const drawInterval = 40 * time.Millisecond

//go:embed icon.png
var icon []byte

func init() { runtime.LockOSThread() } // the tray and the window need the main thread

// window is the toolkit, made of Wails and the tray.
type window struct {
	*core
	page         context.Context // Wails' own; set before anything is drawn
	tray         *tray.Tray
	stop         func() // ends all but the window
	approvalNews chan struct{}
	quitting     atomic.Bool
	inTray       atomic.Bool // the window is hidden, as far as we know

	// These are draw's own.
	asking     string // the approval for which the window last came forward
	onlyAsking bool   // it was hidden before that
}

// Run is the app, until it is quit or ctx ends. It must be called on the main
// goroutine. If the home has an app already, that one shows its window.
func Run(ctx context.Context, h *home.Home, hidden bool) error {
	hub, err := link.Listen(h.Dir)
	switch {
	case errors.Is(err, link.ErrRunning) && hidden:
		return nil
	case errors.Is(err, link.ErrRunning):
		return link.Show(ctx, h.Dir)
	case err != nil:
		return err
	}
	defer hub.Close()
	if runtime.GOOS == "linux" && !link.HasDisplay() {
		return link.ErrNoDisplay
	}
	w := &window{core: &core{}, approvalNews: make(chan struct{}, 1)}
	w.toolkit = w
	w.inTray.Store(hidden)
	stop, err := w.start(ctx, h, hub)
	if err != nil {
		return err
	}
	w.stop = sync.OnceFunc(stop)
	defer w.stop()
	w.tray = tray.Start()
	w.obeySystem(hidden)
	return framework.Run(w.options(hidden))
}

// GenerateBindings writes frontend/wailsjs, in a build with the tag bindings.
func GenerateBindings() error { return framework.Run(&options.App{Bind: new(core).bindings()}) }

func (w *window) options(hidden bool) *options.App {
	app := &options.App{
		Title: "ToolFunnel", Width: 1120, Height: 740, MinWidth: 780, MinHeight: 520, StartHidden: hidden,
		AssetServer:    &assetserver.Options{Assets: frontend.Assets},
		Bind:           []any{newBridge(w.bindings())},
		ErrorFormatter: encodeProblem,
		OnStartup:      w.started,
		DragAndDrop:    &options.DragAndDrop{EnableFileDrop: true},
		Linux:          &linux.Options{Icon: icon, ProgramName: "toolfunnel", WebviewGpuPolicy: linux.WebviewGpuPolicyNever},
		Mac:            &mac.Options{About: &mac.AboutInfo{Title: "ToolFunnel", Icon: icon}},
		Windows:        &windows.Options{Theme: windows.SystemDefault},
	}
	if hidden { // a request to show that came before Wails' own hiding has been undone by it
		app.OnDomReady = func(page context.Context) {
			if !w.inTray.Load() {
				wails.WindowShow(page)
			}
		}
	}
	if runtime.GOOS == "darwin" { // there Wails would ask us about Quit as it does about the close button
		app.HideWindowOnClose = true
	} else {
		app.OnBeforeClose = w.closing
	}
	return app
}

func (w *window) started(page context.Context) {
	w.page = page
	context.AfterFunc(w.ctx, w.quit)
	go w.keepNotifying()
	w.tray.Watch(func(present bool) {
		if had := w.hasTray.Swap(present); had && !present {
			w.announce(link.ShowRequested)
		}
		w.announce(homeChanged)
	})
	if w.inTray.Load() && !w.hasTray.Load() {
		time.AfterFunc(trayTimeout, func() {
			if !w.hasTray.Load() {
				w.announce(link.ShowRequested)
			}
		})
	}
	go w.keepDrawing()
}

// closing decides what the close button does where there may be no tray to go to.
func (w *window) closing(context.Context) (stay bool) {
	url, _ := w.http.state()
	switch {
	case w.quitting.Load():
		return false
	case w.hasTray.Load():
		w.hide()
	case url != "": // its clients would lose their gateway
		wails.WindowMinimise(w.page)
	default:
		w.quit()
	}
	return true
}

func (w *window) quit() {
	if w.quitting.Swap(true) {
		return
	}
	time.AfterFunc(quitTimeout, func() {
		w.stop()
		os.Exit(0)
	})
	w.tray.Stop()
	if runtime.GOOS != "linux" { // there the tray's end is the end of the one loop
		wails.Quit(w.page)
	}
}

func (w *window) keepDrawing() {
	for chans.Wait(w.ctx, w.wake) == nil && w.ctx.Err() == nil {
		for event := range w.news.Range {
			w.news.Delete(event)
			w.draw(event.(link.Event))
		}
		time.Sleep(drawInterval)
	}
}

func (w *window) draw(event link.Event) {
	wails.EventsEmit(w.page, string(event))
	switch event {
	case link.ShowRequested:
		w.onlyAsking = false
		w.show()
	case link.ApprovalsChanged:
		w.followApprovals()
		w.tray.Draw(w.menu())
	case homeChanged, link.ClientsChanged:
		w.tray.Draw(w.menu())
	}
}

// followApprovals brings the window forward for each call that waits, and afterwards returns it to the tray.
func (w *window) followApprovals() {
	chans.Signal(w.approvalNews)
	switch pending := w.hub.Pending(); {
	case len(pending) > 0 && pending[0].ID != w.asking:
		w.asking = pending[0].ID
		w.onlyAsking = w.onlyAsking || w.inTray.Load()
		w.show()
	case len(pending) == 0 && w.onlyAsking:
		w.onlyAsking = false
		if w.hasTray.Load() {
			w.hide()
		}
	}
}

func (w *window) show() {
	w.inTray.Store(false)
	wails.Show(w.page)
	wails.WindowShow(w.page)
	if runtime.GOOS != "windows" || wails.WindowIsMinimised(w.page) { // there it also undoes a maximising
		wails.WindowUnminimise(w.page)
	}
}

func (w *window) hide() {
	w.inTray.Store(true)
	wails.WindowHide(w.page)
}

// report shows in the window why a click in the tray did nothing.
func (w *window) report(err error) {
	if err != nil {
		wails.EventsEmit(w.page, "failure", encodeProblem(err))
		w.announce(link.ShowRequested)
	}
}

func (w *window) openURL(url string) error {
	if err := browser.Open(url); err != nil {
		return fmt.Errorf("%w: sign in with `toolfunnel upstreams login`, which prints the address", err)
	}
	return nil
}

func (w *window) openFolder(path string) error { return opener.OpenFile(path) }

func (w *window) pickFile(title string) (string, error) {
	return wails.OpenFileDialog(w.page, wails.OpenDialogOptions{Title: title, ShowHiddenFiles: true})
}

func (w *window) pickFolder() (string, error) {
	return wails.OpenDirectoryDialog(w.page, wails.OpenDialogOptions{Title: "Choose a folder"})
}

func (w *window) pickTarget(name string) (string, error) {
	return wails.SaveFileDialog(w.page, wails.SaveDialogOptions{
		Title: "Export", DefaultFilename: name, CanCreateDirectories: true,
	})
}
