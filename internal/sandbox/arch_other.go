//go:build linux && !amd64 && !arm64

package sandbox

const auditArch = 0

func olderPathCalls() []pathCall { return nil }
