package install

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// windowsHomes are the two places of the default home on Windows. Early versions kept it in AppData, where
// a packaged client, such as Claude Desktop, gives its children a private copy of each file that they write.
type windowsHomes struct{ inAppData, usual string }

// movedMark is in a home that an earlier version has moved out of AppData.
const movedMark = "run/moved"

func findWindowsHomes() (_ windowsHomes, onWindows bool) {
	appData, err := os.UserConfigDir()
	homes := windowsHomes{filepath.Join(appData, "toolfunnel"), paths.ExpandTilde(home.WindowsDefault)}
	return homes, runtime.GOOS == "windows" && err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (w windowsHomes) isInAppData(dir string) bool {
	return strings.EqualFold(paths.Real(dir), paths.Real(w.inAppData))
}

// choose goes on using a home in AppData while it is there. An entry that still names it afterwards
// gets the usual one, and not a fresh home that has none of the user's rules.
func (w windowsHomes) choose(dir string, isNamed bool) string {
	switch isThere := isFolder(w.inAppData) && !paths.Exists(filepath.Join(w.usual, movedMark)); {
	case isThere && !isNamed:
		return w.inAppData
	case !isThere && w.isInAppData(dir):
		return w.usual
	}
	return dir
}

// LocateHome is home.Locate, which on Windows also knows the earlier place of the default home.
func LocateHome(flag string) (string, error) {
	dir, err := home.Locate(flag)
	if homes, onWindows := findWindowsHomes(); onWindows && err == nil {
		dir = homes.choose(dir, flag+os.Getenv("TOOLFUNNEL_HOME") != "")
	}
	return dir, err
}

// CheckHomePlace says why dir is no good place for a home, or returns nil.
func CheckHomePlace(dir string) error {
	homes, onWindows := findWindowsHomes()
	if !onWindows || !homes.isInAppData(dir) {
		return nil
	}
	return problem.New(problem.Invalid, "it is under AppData, where Claude Desktop may see an old copy of it").
		WithCure("to move it, run `toolfunnel secrets use file`, quit the app and your AI clients, and rename the folder "+
			"to %s. Then run `toolfunnel secrets use keychain` and `toolfunnel setup` (with --guard if you use the guard), "+
			"and correct any script or entry of yours that names the old folder", homes.usual)
}
