package home

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Firings is a folder that exists while a client is guarded. It has an empty file for each server that the guard
// has judged there, and one that is as old as the guard's last call.
type Firings string

const (
	firingsDir = "clients/guard"
	firedFile  = ".fired" // no server has such an id
)

// FiringsOf returns those of a client, in the home at dir.
func FiringsOf(dir, clientID string) Firings {
	return Firings(filepath.Join(dir, firingsDir, clientID))
}

// Start begins anew, for a guard that has just been written.
func (f Firings) Start() error {
	if err := f.End(); err != nil {
		return err
	}
	return os.MkdirAll(string(f), 0o700)
}

// End is for a guard that has been taken out.
func (f Firings) End() error { return os.RemoveAll(string(f)) }

// AreKept reports whether they have been started, and not ended.
func (f Firings) AreKept() bool { return exists(string(f)) }

// Note records a call, and the id of its server if it has one. After End it leaves no trace.
func (f Firings) Note(serverID string) {
	for _, name := range []string{firedFile, serverID} {
		path, now := filepath.Join(string(f), name), time.Now()
		if name != "" && os.Chtimes(path, now, now) != nil {
			_ = os.WriteFile(path, nil, 0o600) // only the client's status would miss it
		}
	}
}

// Last is the time of the last call, in Unix milliseconds, or 0.
func (f Firings) Last() int64 {
	info, err := os.Stat(filepath.Join(string(f), firedFile))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixMilli()
}

// Servers lists the ids of those that have been judged.
func (f Firings) Servers() (ids []string) {
	files, _ := os.ReadDir(string(f)) // without it there are none
	for _, file := range files {
		if file.Name() != firedFile {
			ids = append(ids, file.Name())
		}
	}
	return ids
}

// GuardedServers lists the ids of the servers that are no upstreams, and that the guard has judged in some client.
func (s *Snapshot) GuardedServers() (ids []string) {
	clients, _ := os.ReadDir(filepath.Join(s.Dir, firingsDir)) // without it none is guarded
	for _, client := range clients {
		ids = append(ids, FiringsOf(s.Dir, client.Name()).Servers()...)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return slices.Contains(s.Servers.IDs(), id) })
}
