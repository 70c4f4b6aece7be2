package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
)

// windowsMove is the move of the default home out of AppData. There a packaged client, such as
// Claude Desktop, gives its children a private copy of each file that they write.
func windowsMove() (HomeMove, bool) {
	appData, err := os.UserConfigDir()
	if runtime.GOOS != "windows" || err != nil {
		return HomeMove{}, false
	}
	m := HomeMove{From: filepath.Join(appData, "toolfunnel"), To: paths.ExpandTilde(home.WindowsDefault), InUse: othersRun}
	m.Follow = func(ctx context.Context) error {
		manager, err := clients.New(m.To)
		if err != nil {
			return err
		}
		results, err := manager.FollowHome(ctx, m.From)
		for _, result := range results {
			if result.Error != "" { // its entry goes on working, through LocateHome
				slog.Warn("a client still names the old config home", "client", result.ID, "cause", result.Error)
			}
		}
		return errors.Join(err, followAtLogin(m.From, m.To))
	}
	return m, true
}

func (m HomeMove) concerns(dir string) bool {
	return strings.EqualFold(paths.Real(dir), paths.Real(m.From)) || strings.EqualFold(paths.Real(dir), paths.Real(m.To))
}

// LocateHome is home.Locate, where both places of the default home on Windows stand for the one that it is
// in. With mayMove it moves the home if it can. A gateway may not, since its client may be a packaged one.
func LocateHome(ctx context.Context, flag string, mayMove bool) (string, error) {
	dir, err := home.Locate(flag)
	m, onWindows := windowsMove()
	if err != nil || !onWindows || !m.concerns(dir) {
		return dir, err
	}
	isNamed := flag != "" || os.Getenv("TOOLFUNNEL_HOME") != ""
	if isNamed && isFolder(dir) && m.Current() == m.From && isFolder(m.To) {
		return dir, nil // the user keeps a home in each place
	}
	switch {
	case !m.Pending():
	case mayMove || m.Current() == m.To:
		if err := m.Run(ctx); err != nil && m.Current() == m.To {
			slog.Warn("the move of the config home is not finished", "cause", err)
		}
	default:
		unlock, err := m.Lock(ctx)
		if err != nil {
			return "", err
		}
		defer unlock()
	}
	return m.Current(), nil
}

// CheckHomePlace says why dir is no good place for a home, or returns nil.
func CheckHomePlace(dir string) error {
	m, onWindows := windowsMove()
	if !onWindows || !m.concerns(dir) || m.Current() != m.From {
		return nil
	}
	why := m.Obstacle()
	if why == nil {
		why = errors.New("a program has a file in it open, or it is on another drive: " +
			"quit that program, " +
			"or name a home with TOOLFUNNEL_HOME")
	}
	return fmt.Errorf("there, Claude Desktop may see an old copy of it. It has not moved to %s, because %w", m.To, why)
}
