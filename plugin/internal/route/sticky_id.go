package route

import (
	"hash/crc32"
	"math"
	"strings"

	"github.com/trueweight/trueweight/plugin/config"
)

// idDigits is how many of an id's last digits choose its bucket.
const idDigits = 3

// The first bucket moves on by these parts of the circle with each revision and each retry. They are the steps of the
// R2 sequence, whose points stay far apart however many there are.
const revisionTurn, retryTurn = 0.7548776662466927, 0.5698402909980532

// byID sends an arc of a circle of buckets to the canary. The arc keeps its beginning, and grows with the weight.
type byID struct {
	config.ClientID
	buckets, first int64
}

func newByID(id config.ClientID, rollout string, attempt Attempt) byID {
	// The Rollout's name is in it, or the same clients would be the first of every service.
	_, turn := math.Modf(float64(crc32.ChecksumIEEE([]byte(rollout)))/(1<<32) + float64(attempt.Number)*revisionTurn + float64(attempt.Aborts)*retryTurn)
	buckets := int64(math.Pow(float64(id.Base), idDigits))
	return byID{ClientID: id, buckets: buckets, first: int64(math.Abs(turn) * float64(buckets))}
}

func (b byID) header() string {
	if b.Cookie != "" {
		return "Cookie"
	}
	return b.Header
}

func (byID) most() int { return 2 }

func (b byID) pins(share int64) []pin {
	end := b.first + min(max((share*b.buckets+everyone/2)/everyone, 1), b.buckets-1)
	endings := append(b.endings(b.first, min(end, b.buckets), b.buckets), b.endings(0, end-b.buckets, b.buckets)...)
	return []pin{{b.pattern("*(?:" + strings.Join(endings, "|") + ")"), allCanary}, {b.pattern("+"), allStable}}
}

// pattern matches an id whose characters are repeated and end as the rest says.
func (b byID) pattern(rest string) string {
	if b.Cookie != "" {
		return cookiePattern(b.Cookie, "[^;]"+rest)
	}
	return "(?i)^" + pinMark + "." + rest + ")$"
}

// endings returns regexes for the ids of the buckets from lo up to hi, out of size. An id's last digit is the bucket's
// highest, so that ids which are counted up spread over the whole circle.
func (b byID) endings(lo, hi, size int64) (found []string) {
	const digits = "0123456789abcdef"
	step, whole := size/b.Base, ""
	for digit := range b.Base {
		switch from, to := max(lo-digit*step, 0), min(hi-digit*step, step); {
		case from >= to:
		case to-from == step:
			whole += digits[digit : digit+1]
		default:
			for _, before := range b.endings(from, to, step) {
				found = append(found, before+digits[digit:digit+1])
			}
		}
	}
	if whole != "" {
		found = append(found, "["+whole+"]")
	}
	return found
}
