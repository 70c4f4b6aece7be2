// Package installer does for the Windows installer what its script cannot do safely.
package installer
