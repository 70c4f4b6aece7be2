package code

import (
	"embed"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"modernc.org/quickjs"
	"modernc.org/quickjs/intl"
)

//go:embed libraries
var libraryFiles embed.FS

// libraries add what programs expect of Node. Each is loaded only for a program that has one of its words.
var libraries = []struct {
	file  string
	words []string
	// prepare gives the engine what the file needs of Go. It may be nil.
	prepare func(*quickjs.VM) error
}{
	{"bytes.js", []string{"atob", "btoa", "Buffer", "TextEncoder", "TextDecoder", "URL"}, addConverter},
	{"url.js", []string{"URL"}, nil},
	{"clone.js", []string{"structuredClone"}, nil},
	{"locale.js", []string{"Intl", "toLocale", "localeCompare"}, addLocales},
}

func addLibraries(vm *quickjs.VM, source string) error {
	for _, library := range libraries {
		if !slices.ContainsFunc(library.words, func(word string) bool { return strings.Contains(source, word) }) {
			continue
		}
		if library.prepare != nil {
			if err := library.prepare(vm); err != nil {
				return err
			}
		}
		text, _ := libraryFiles.ReadFile("libraries/" + library.file)
		if _, err := vm.CallValue("eval", string(text)); err != nil {
			return err
		}
	}
	return nil
}

// addConverter's function takes a text, its encoding and the one that it is to have.
func addConverter(vm *quickjs.VM) error {
	return vm.RegisterHostFunc("hostConvert", func(args []any) (any, error) {
		parts := texts(args)
		data, err := decode(parts[0], parts[1])
		if err != nil {
			return nil, err
		}
		return encode(data, parts[2])
	})
}

func encode(data []byte, encoding string) (string, error) {
	switch encoding {
	case "base64":
		return base64.StdEncoding.EncodeToString(data), nil
	case "base64url":
		return base64.RawURLEncoding.EncodeToString(data), nil
	case "hex":
		return hex.EncodeToString(data), nil
	case "latin1":
		var text strings.Builder
		for _, b := range data {
			text.WriteRune(rune(b))
		}
		return text.String(), nil
	case "utf8":
		if !utf8.Valid(data) {
			return "", errors.New("the bytes are not UTF-8: keep them as base64")
		}
		return string(data), nil
	}
	return "", unknownEncoding(encoding)
}

func unknownEncoding(name string) error {
	return fmt.Errorf("the encoding %.20q is not supported here: use utf8, base64, base64url, hex or latin1", name)
}

func decode(text, encoding string) (data []byte, err error) {
	switch encoding {
	case "base64", "base64url":
		text = strings.NewReplacer("-", "+", "_", "/").Replace(strings.Join(strings.Fields(text), ""))
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	case "hex":
		return hex.DecodeString(text)
	case "latin1":
		for _, r := range text {
			if r > math.MaxUint8 {
				return nil, errors.New("the text is not Latin-1: use Buffer.from(text)")
			}
			data = append(data, byte(r))
		}
		return data, nil
	case "utf8":
		return []byte(text), nil
	}
	return nil, unknownEncoding(encoding)
}

// addLocales adds Intl, and a function that compares two texts in a locale.
func addLocales(vm *quickjs.VM) error {
	collators := map[string]*collate.Collator{}
	return errors.Join(intl.Register(vm), vm.RegisterHostFunc("hostCompare", func(args []any) (any, error) {
		parts := texts(args)
		locale := parts[2]
		if collators[locale] == nil {
			tag, err := language.Parse(locale)
			if err != nil {
				return nil, err
			}
			collators[locale] = collate.New(tag, collate.OptionsFromTag(tag))
		}
		return collators[locale].CompareString(parts[0], parts[1]), nil
	}))
}
