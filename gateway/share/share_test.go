package share

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

func shapeOf(t reflect.Type) (shape string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return t.Kind().String() + " " + shapeOf(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() && field.Tag != `json:"-"` {
				shape += fmt.Sprintf("%s %s %s;", field.Name, field.Tag, shapeOf(field.Type))
			}
		}
		return "{" + shape + "}"
	}
	return t.Kind().String()
}

// Some of these types belong to other packages, where nobody thinks of the host.
func TestAChangeOfTheWireTakesANewProtocol(t *testing.T) {
	wire := fmt.Sprint(Capabilities, upstream.ModernFirst, upstream.LegacyFirst, upstream.LegacyOnly, upstream.ModernOnly)
	for _, value := range []any{frame{}} {
		wire += shapeOf(reflect.TypeOf(value))
	}
	const recorded = "share-5 2c22a91a8ebd"
	if got := fmt.Sprintf("%s %.6x", protocol, sha256.Sum256([]byte(wire))); got != recorded {
		t.Errorf("the wire is %q, and was %q: raise the number in protocol, and record it here", got, recorded)
	}
}

func TestFailuresKeepTheirKindAndLoseTheStartersSecrets(t *testing.T) {
	const secret = "planted-token-123"
	cross := func(err error) error {
		var f frame
		if err := rawjson.Unmarshal(rawjson.Marshal(frame{Failure: failureOf(err, &join{Tokens: []string{secret}})}), &f); err != nil {
			t.Fatal(err)
		}
		return f.Failure
	}
	for _, cause := range causes {
		got := cross(problem.New(problem.Invalid, "it %w", cause).WithStderr("key " + secret))
		if !errors.Is(got, cause) || !problem.Is(got, problem.Invalid) || problem.Of(got).Stderr != "key "+redact.Mark {
			t.Errorf("%v became %v", cause, got)
		}
	}
	answer := mcp.AsError(cross(&mcp.Error{Code: -32050, Message: secret, Data: rawjson.Of("key", secret).Value()}))
	if answer.Code != -32050 || answer.Message != redact.Mark || rawjson.Members(answer.Data).Text("key") != redact.Mark {
		t.Errorf("got %+v", answer)
	}
}

func TestQueueKeepsOrderAndSkipsWhoHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q Queue
		admitted := make(chan int, 5)
		var ends []context.CancelFunc
		for n := range 5 {
			ctx, end := context.WithCancel(t.Context())
			ends = append(ends, end)
			go func() {
				if leave, err := q.Enter(ctx, 2); err == nil {
					admitted <- n
					<-ctx.Done()
					leave()
				}
			}()
			synctest.Wait()
		}
		var got []int
		for _, step := range []struct {
			ended int
			want  []int
		}{{2, []int{0, 1}}, {1, []int{0, 1, 3}}, {0, []int{0, 1, 3, 4}}} {
			ends[step.ended]()
			synctest.Wait()
			for len(admitted) > 0 {
				got = append(got, <-admitted)
			}
			if !slices.Equal(got, step.want) {
				t.Errorf("after %d had ended, %v were admitted, want %v", step.ended, got, step.want)
			}
		}
	})
}
