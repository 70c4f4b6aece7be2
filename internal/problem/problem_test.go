package problem

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestFieldsSurviveWrapping(t *testing.T) {
	inner := New(Invalid, "no program: %w", fs.ErrNotExist).WithField("command").WithCure("install it").WithStderr("boo\n")
	err := fmt.Errorf("starting files: %w", inner)

	got := Of(err)
	want := Error{Invalid, "starting files: no program: file does not exist", "command", "install it", "boo", nil, err}
	if *got != want {
		t.Errorf("got %#v", got)
	}
	if got.Error() != err.Error() {
		t.Errorf("the text changed from %q to %q", err, got)
	}
	if !Is(err, Invalid) || Is(err, Stale) || !errors.Is(got, fs.ErrNotExist) {
		t.Error("the code or the cause is lost")
	}
}

func TestPlainErrors(t *testing.T) {
	if got := Of(errors.New("boom")); got.Code != Failed || got.Error() != "boom" {
		t.Errorf("got %#v", got)
	}
	if Of(nil) != nil || Is(nil, Failed) {
		t.Error("nil is no problem")
	}
}

func TestAnActionIsWordedAsACommand(t *testing.T) {
	err := Of(fmt.Errorf("x: %w", New(Failed, "it is gone").WithCure("put it back").WithAction(ResetFile, "a.json")))
	if want := "x: it is gone: put it back, or run `toolfunnel config reset a.json`"; err.Error() != want {
		t.Errorf("got %q", err)
	}
	if err.Action.Otherwise != "put it back" || err.WithCure("wait").Action != nil {
		t.Errorf("got %#v", err.Action)
	}
}
