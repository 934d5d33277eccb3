package history_test

import (
	"testing"

	"github.com/redis-operator/redis-operator/internal/history"
)

// storedToken is in the format that resources hold.
const storedToken = "v1-8c1d6f0e5b7a49d3a2f1c0b9e8d7c6b5a4f3e2d1-48213-c3fe190f"

func TestTokenIsReadWithWhiteSpaceAround(t *testing.T) {
	want := history.Token{Timeline: "8c1d6f0e5b7a49d3a2f1c0b9e8d7c6b5a4f3e2d1", Offset: 48213}
	for _, text := range []string{want.String(), storedToken, storedToken + "\n", " " + storedToken + "\r\n"} {
		if got, err := history.ParseToken(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestTokenWithAnyCharacterChangedOrMissingIsRefused(t *testing.T) {
	for i := range len(storedToken) {
		before, after := storedToken[:i], storedToken[i+1:]
		for _, text := range []string{before + after, before + string(storedToken[i]^1) + after, before + "-"} {
			if got, err := history.ParseToken(text); err == nil {
				t.Errorf("%q was read as %v", text, got)
			}
		}
	}
}
