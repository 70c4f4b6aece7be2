//go:build unix

package peeruser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const lsofLimit = 10 * time.Second

// isOwnByLsof looks for the socket among those that our user's processes have open.
func isOwnByLsof(lsof string, s socket) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lsofLimit)
	defer cancel()
	user := strconv.Itoa(os.Geteuid())
	port := fmt.Sprint("-iTCP:", s.local.Port())
	names, err := exec.CommandContext(ctx, lsof, "-nPw", "-Fn", "-a", "-u", user, port).Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran { // it also exits with 1 if it finds nothing
		return false, err
	}
	return slices.Contains(strings.Fields(string(names)), fmt.Sprintf("n%s->%s", s.local, s.remote)), ctx.Err()
}
