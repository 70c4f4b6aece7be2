package secrets

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"toolfunnel/internal/secrets/keychaintest"
)

func TestValuesComeBackWhole(t *testing.T) {
	keychaintest.Start(t)
	store := Store{Home: t.TempDir()}
	if err := store.Available(); err != nil {
		t.Fatal(err)
	}
	values := []string{
		"plain", "", "two\r\nlines ", partsPrefix + "x:3",
		strings.Repeat("a", partLen), strings.Repeat("a", partLen+1), strings.Repeat("€", 3000), "short again",
	}
	for _, value := range values {
		if err := store.Set("token", value); err != nil {
			t.Fatal(err)
		}
		if got, err := store.Get("token"); err != nil || got != value {
			t.Fatalf("stored %d bytes, got %d: %v", len(value), len(got), err)
		}
		if names, err := store.List(); err != nil || !slices.Equal(names, []string{"token"}) {
			t.Fatalf("List = %v, %v", names, err)
		}
	}
	if entries, _ := keyring.ListUsers(newKeychain(store).service); len(entries) != 1 {
		t.Errorf("replaced values left entries behind: %v", entries)
	}
}

func TestRemoveLeavesNothing(t *testing.T) {
	keychaintest.Start(t)
	store := Store{Home: t.TempDir()}
	if err := errors.Join(store.Set("big", strings.Repeat("x", 3*partLen)), store.Remove("big")); err != nil {
		t.Fatal(err)
	}
	if entries, _ := keyring.ListUsers(newKeychain(store).service); len(entries) != 0 {
		t.Errorf("entries left: %v", entries)
	}
	if err := store.Remove("big"); !errors.Is(err, ErrNotFound) {
		t.Errorf("second Remove = %v", err)
	}
}

func TestHomesAndShelvesAreApart(t *testing.T) {
	keychaintest.Start(t)
	home := t.TempDir()
	if err := (Store{Home: home}).Set("key", "mine"); err != nil {
		t.Fatal(err)
	}
	for _, other := range []Store{{Home: t.TempDir()}, {Home: home, Namespace: "oauth"}} {
		if _, err := other.Get("key"); !errors.Is(err, ErrNotFound) {
			t.Errorf("%+v: Get = %v", other, err)
		}
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home, link); err != nil {
		t.Fatal(err)
	}
	if got, err := (Store{Home: link}).Get("key"); got != "mine" {
		t.Errorf("through a link: %q, %v", got, err)
	}
}

func TestNoKeychainStoresNothing(t *testing.T) {
	keychaintest.Absent(t)
	store := Store{Home: t.TempDir()}
	err := store.Set("key", "value")
	if !errors.Is(err, ErrNoKeychain) || !strings.Contains(err.Error(), "${env:NAME}") {
		t.Errorf("Set = %v", err)
	}
	if files, _ := os.ReadDir(store.Home); len(files) != 0 {
		t.Errorf("files written: %v", files)
	}
}

func TestSilentKeychainIsGivenUp(t *testing.T) {
	keychaintest.Start(t)
	defer func(was time.Duration) { keychainTimeout = was }(keychainTimeout)
	keychainTimeout = 50 * time.Millisecond
	if _, err := ask(func() (string, error) { <-t.Context().Done(); return "", nil }); !errors.Is(err, ErrNoKeychain) {
		t.Errorf("ask = %v", err)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	keychaintest.Absent(t)
	for _, name := range []string{"", "a b", "a#1", "a}", "a\n", strings.Repeat("n", maxNameLen+1)} {
		if err := (Store{}).Set(name, "v"); err == nil || errors.Is(err, ErrNoKeychain) {
			t.Errorf("Set(%q) = %v", name, err)
		}
	}
}
