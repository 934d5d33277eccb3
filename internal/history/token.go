package history

import (
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// tokenFormat begins every token. Tokens are stored in resources, and pass between operators of different releases.
const tokenFormat = "v1"

// Token names the point at which a demoted primary stopped writing. Redis never writes under a replication ID again after
// a demotion, so a copy that has reached that point has every write of the primary.
type Token struct {
	Timeline string
	Offset   int64
}

// Token returns the point that the copy has reached.
func (c Copy) Token() Token { return Token{Timeline: c.Timelines.Head().ID, Offset: c.Offset} }

// IsZero reports whether there is no token.
func (t Token) IsZero() bool { return t == Token{} }

// String returns the token as a person copies it, or "" if it is zero. The checksum catches a typing error, which could
// otherwise name an earlier offset.
func (t Token) String() string {
	if t.IsZero() {
		return ""
	}
	body := fmt.Sprintf("%s-%s-%d", tokenFormat, t.Timeline, t.Offset)
	return fmt.Sprintf("%s-%08x", body, crc32.ChecksumIEEE([]byte(body)))
}

var errNoToken = errors.New("is incomplete or no token; copy all of status.replicaOf.demotionToken from the other site")

// ParseToken reads what String wrote, and ignores white space around it. An empty text is the zero Token.
func ParseToken(text string) (Token, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Token{}, nil
	}
	parts := strings.Split(text, "-")
	if len(parts) != 4 {
		return Token{}, errNoToken
	}
	offset, err := strconv.ParseInt(parts[2], 10, 64)
	token := Token{Timeline: parts[1], Offset: offset}
	if err != nil || token.String() != text {
		return Token{}, errNoToken
	}
	return token, nil
}
