package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func ownFolder() (string, error) {
	program, err := os.Executable()
	return filepath.Dir(program), err
}

// SetOnPath adds this program's folder to the user's PATH, or takes it out. A
// folder that was there before us, perhaps for other programs, is left alone.
func SetOnPath(wanted bool) error {
	folder, err := ownFolder()
	if err != nil {
		return err
	}
	environment, _, err := registry.CreateKey(registry.CURRENT_USER, "Environment",
		registry.QUERY_VALUE|registry.SET_VALUE)
	if err != nil {
		return fmt.Errorf("cannot edit your PATH: %w", err)
	}
	defer environment.Close()
	record, _, err := registry.CreateKey(registry.CURRENT_USER, uninstallKey, registry.QUERY_VALUE|registry.SET_VALUE)
	if err != nil {
		return fmt.Errorf("cannot edit your PATH: %w", err)
	}
	defer record.Close()

	old, kind, err := environment.GetStringValue("Path")
	if err != nil && !errors.Is(err, registry.ErrNotExist) {
		return fmt.Errorf("cannot read your PATH: %w", err)
	}
	var entries []string
	if old != "" {
		entries = strings.Split(old, ";")
	}
	at := slices.IndexFunc(entries, func(entry string) bool {
		expanded, _ := registry.ExpandString(entry) // one that fails is not ours
		return strings.EqualFold(filepath.Clean(expanded), folder)
	})
	switch added, _, _ := record.GetStringValue(addedValue); {
	case wanted && at < 0:
		entries = append(entries, folder)
		err = record.SetStringValue(addedValue, folder)
	case !wanted && at >= 0 && strings.EqualFold(added, folder):
		entries = slices.Delete(entries, at, at+1)
		err = nil
	default:
		return nil
	}
	set := environment.SetExpandStringValue
	if kind == registry.SZ {
		set = environment.SetStringValue
	}
	if err := errors.Join(err, set("Path", strings.Join(entries, ";"))); err != nil {
		return fmt.Errorf("cannot edit your PATH: %w", err)
	}
	announceEnvironment()
	return nil
}

// The installer's own key notes the folder that we added.
const (
	uninstallKey = `Software\Microsoft\Windows\CurrentVersion\Uninstall\ToolFunnel`
	addedValue   = "AddedToPath"
)

// announceEnvironment has Explorer give the new PATH to what it starts from now on.
func announceEnvironment() {
	const everyWindow, settingChange, abortIfHung, milliseconds = 0xffff, 0x1a, 2, 2000
	_, _, _ = windows.NewLazySystemDLL("user32.dll").NewProc("SendMessageTimeoutW").Call(
		everyWindow, settingChange, 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Environment"))), abortIfHung,
		milliseconds, 0)
}
