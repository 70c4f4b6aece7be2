package clients

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
)

// takeOut edits the client's files. A server leaves only once our entry is there.
func (mv *mover) takeOut(ctx context.Context, cm *clientMove) {
	servers := cm.leaving()
	for _, s := range servers {
		cm.coming = append(cm.coming, s.upstream)
	}
	w := mv.newWrapping(cm.client, cm.snapshot, mv.options.Only)
	entryFiles := mv.entryFiles(cm.holder)
	others := slices.DeleteFunc(mv.ServerFiles(cm.client), func(path string) bool {
		return slices.Contains(entryFiles, path)
	})
	removed := map[*Server]int{}
	for i, path := range slices.Concat(entryFiles, others) {
		var gone []*Server
		owner := cm.client
		if i < len(entryFiles) {
			owner = cm.holder
		}
		isDone := mv.rewrite(ctx, owner, path, mv.options.DryRun, cm.result, func(file *edit.File) (err error) {
			if i < len(entryFiles) {
				err = cm.apply(file)
			}
			if err != nil || owner != cm.client {
				return err
			}
			gone, err = removeServers(file, servers)
			w.apply(file)
			return err
		})
		if !isDone {
			break
		}
		w.keep(path)
		for _, s := range gone {
			removed[s]++
		}
	}
	for _, s := range servers {
		s.Moved = removed[s] == len(s.origins)
		if !s.Moved {
			s.Stays = cmp.Or(s.Stays, "the client's file could not be written")
			cm.result.fail(removeGuards(ctx, mv.operations, s.Guards))
			s.Guards = nil
		}
	}
	w.finish(ctx, mv.operations, cm.result)
	cm.finish(ctx, cm.result)
	cm.describe()
}

// removeServers removes those of the servers that are in the file as they were read, and returns them.
func removeServers(file *edit.File, servers []*Server) (gone []*Server, err error) {
	if len(servers) == 0 {
		return nil, nil
	}
	err = file.WhileUnwrapped(func() error {
		for _, s := range servers {
			read, isHere := s.origins[file.Path]
			if !isHere {
				continue
			}
			if !isSameEntry(read, file.Get(s.Name).Raw) {
				s.Stays = "its entry changed in the meantime; import again"
			} else if err := file.Put(s.Name, nil); err != nil {
				s.Stays = err.Error()
			} else {
				file.Record.MovedTo[s.Name] = s.ID
				file.Record.Guards[s.Name] = s.Guards
				gone = append(gone, s)
			}
		}
		return nil
	})
	return gone, err
}

// isSameEntry overlooks an empty list of arguments, which only the ledger can tell from none.
func isSameEntry(a, b string) bool {
	withList := func(text string) string { return entry.Overlay(gjson.Parse(`{"args":[]}`), gjson.Parse(text)).Raw }
	return serverlist.SameValue(withList(a), withList(b))
}

// describe adds the moved servers to the result, and says what the client has given up.
func (cm *clientMove) describe() {
	var moved []string
	for _, s := range cm.servers {
		if s.Moved {
			moved = append(moved, s.Name)
			cm.result.Servers = append(cm.result.Servers, Placement{Name: s.Name, ID: s.ID, Place: Funnelled})
		}
	}
	if len(moved) == 0 {
		return
	}
	cm.result.note("It no longer knows the tools of %s by their own names, so a flag, an agent or a later setting "+
		"that allows or denies them there does nothing.", strings.Join(moved, ", "))
	if cm.hasAskingRules {
		cm.result.note("The gate asks what %s asked about, also when that is told to skip its own questions. "+
			"With nobody to answer, such a call is refused.", cm.client.Name)
	}
}
