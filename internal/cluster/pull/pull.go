// Package pull holds what every download of an image or a chart shares: when to try again, and how a mirror is asked.
package pull

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// pauses come between the tries.
var pauses = []time.Duration{time.Second, 4 * time.Second}

// Retry calls try until it succeeds, fails in a way that is not passing, or has failed three times.
func Retry(ctx context.Context, passing func(error) bool, try func() error) error {
	err := try()
	for _, pause := range pauses {
		if err == nil || !passing(err) {
			break
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
		err = try()
	}
	return err
}

// StatusError is a web server's answer other than 200.
type StatusError struct {
	URL  string
	Code int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.URL, e.Code, http.StatusText(e.Code))
}

// Passing reports whether a request that failed so may work a moment later. A host that does not exist, or that has
// let a whole deadline pass, is taken to be out of reach.
func Passing(err error) bool {
	busy := func(code int) bool {
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return busy(answer.StatusCode)
	}
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return busy(answer.Code)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return !network.Timeout()
	}
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// A registry that hides which repositories exist answers "denied" for one that does not.
var absent = regexp.MustCompile(`(?i)not ?found|(manifest|name) unknown|invalid reference|access denied|access to the resource is denied|no match for platform`)

// Absent reports whether an engine's or a kubelet's message says that there is no such image.
func Absent(message string) bool { return absent.MatchString(message) }
