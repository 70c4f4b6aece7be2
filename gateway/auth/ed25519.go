package auth

import "github.com/golang-jwt/jwt/v5"

// RFC 9864 has given EdDSA on its usual curve a name of its own. One that pins either accepts both.
const (
	algEdDSA   = "EdDSA"
	algEd25519 = "Ed25519"
)

type ed25519Method struct{ *jwt.SigningMethodEd25519 }

func (ed25519Method) Alg() string { return algEd25519 }

func init() {
	jwt.RegisterSigningMethod(algEd25519, func() jwt.SigningMethod { return ed25519Method{jwt.SigningMethodEdDSA} })
}

// pinnedName is the name by which a configuration allows an algorithm.
func pinnedName(algorithm string) string {
	if algorithm == algEd25519 {
		return algEdDSA
	}
	return algorithm
}
