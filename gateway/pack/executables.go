package pack

import (
	"bytes"
	"debug/buildinfo"
	"debug/macho"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"toolfunnel/internal/paths"
)

const noticesFile = "THIRD-PARTY-NOTICES.txt"

// executables returns bin/PLATFORM/toolfunnel for this platform and for those
// supplied. Platforms are named as Node and MCPB name them, such as win32-x64.
func executables(supplied []string) (tree, error) {
	own, err := paths.SmallExecutable()
	if err != nil {
		return nil, err
	}
	files := tree{}
	for _, source := range append([]string{own}, supplied...) {
		source = paths.ExpandTilde(source)
		info, err := os.Stat(source)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
			return nil, notOurs(source)
		}
		data, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		for _, program := range architectures(data) {
			name, isOurs := placeOf(program)
			if !isOurs {
				return nil, notOurs(source)
			}
			files[name] = file{data: program, executable: true}
		}
		// Where the archives and the Windows installer, the macOS app and the Linux packages keep them.
		for _, folder := range []string{".", "../Resources", "../share/doc/toolfunnel"} {
			if notices, err := os.ReadFile(filepath.Join(filepath.Dir(source), folder, noticesFile)); err == nil {
				files["bin/"+noticesFile] = file{data: notices}
			}
		}
	}
	return files, nil
}

func notOurs(source string) error {
	return fmt.Errorf("%s is not the small toolfunnel executable: unpack the archive for that platform, "+
		"and give the file in it", source)
}

// architectures splits a universal macOS executable.
func architectures(data []byte) (programs [][]byte) {
	universal, err := macho.NewFatFile(bytes.NewReader(data))
	if err != nil {
		return [][]byte{data}
	}
	for _, arch := range universal.Arches {
		// Memory cannot fail.
		program, _ := io.ReadAll(io.NewSectionReader(bytes.NewReader(data), int64(arch.Offset), int64(arch.Size)))
		programs = append(programs, program)
	}
	return programs
}

func placeOf(program []byte) (name string, isOurs bool) {
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil || info.Path != "toolfunnel" {
		return "", false
	}
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	name = "bin/" + strings.NewReplacer("windows", "win32", "amd64", "x64").Replace(built["GOOS"]+"-"+built["GOARCH"]) +
		"/toolfunnel"
	if built["GOOS"] == "windows" {
		name += ".exe"
	}
	return name, !strings.Contains(built["-tags"], "desktop")
}
