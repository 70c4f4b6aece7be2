package secrets

import (
	"crypto/aes"
	"crypto/cipher"
)

// Key encrypts with AES-256-GCM.
type Key [32]byte

// Seal encrypts plain under a nonce of its own.
func (k Key) Seal(plain []byte) []byte { return k.cipher().Seal(nil, nil, plain, nil) }

// Open undoes Seal. It fails for another key, and for changed data.
func (k Key) Open(sealed []byte) ([]byte, error) { return k.cipher().Open(nil, nil, sealed, nil) }

func (k Key) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k[:])                // fails only for a key of another length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for another cipher
	return aead
}
