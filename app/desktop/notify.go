//go:build desktop || dev || bindings

package desktop

import (
	"log/slog"
	"slices"
	"strings"
	"unicode"

	wails "github.com/wailsapp/wails/v2/pkg/runtime"

	"toolfunnel/app/link"
)

// keepNotifying keeps one notification up for each approval that waits. None has an
// Allow button, since it cannot show the whole call. It has a goroutine to itself
// because a desktop may take long to answer, or ask the person for permission.
func (w *window) keepNotifying() {
	if err := wails.InitializeNotifications(w.page); err != nil {
		slog.Info("there will be no notifications", "cause", err)
		return
	}
	wails.OnNotificationResponse(w.page, func(wails.NotificationResult) {
		if len(w.hub.Pending()) > 0 {
			w.announce(link.ShowRequested)
		}
	})
	_, _ = wails.RequestNotificationAuthorization(w.page) // refused or not, the window shows each approval
	var shown []link.Pending
	for range w.approvalNews {
		pending := w.hub.Pending()
		for _, p := range missing(shown, pending) {
			_ = wails.RemoveDeliveredNotification(w.page, p.ID) // it may have gone by itself
		}
		for _, p := range missing(pending, shown) {
			title := plain(p.Client) + " wants to run " + plain(p.Tool)
			err := wails.SendNotification(w.page, wails.NotificationOptions{
				ID: p.ID, Title: title, Body: "Allow or deny it in ToolFunnel.",
			})
			if err != nil {
				slog.Info("cannot show a notification", "cause", err)
			}
		}
		shown = pending
	}
}

// missing returns those of these that are not among others.
func missing(these, others []link.Pending) []link.Pending {
	return slices.DeleteFunc(slices.Clone(these), func(p link.Pending) bool {
		return slices.ContainsFunc(others, func(other link.Pending) bool { return other.ID == p.ID })
	})
}

// plain keeps a name from being read as markup by any system's notifications.
func plain(name string) string {
	return strings.Map(func(char rune) rune {
		if unicode.IsLetter(char) || unicode.IsDigit(char) || strings.ContainsRune("._-…", char) {
			return char
		}
		return ' '
	}, clientName(name))
}
