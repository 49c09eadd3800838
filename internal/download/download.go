// Package download holds what every download shares: when to try again, and how a mirror is asked.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Timeout bounds the download of one program or image.
const Timeout = 20 * time.Minute

// pauses come between the tries.
var pauses = []time.Duration{time.Second, 4 * time.Second}

// Retry calls try until it succeeds, fails in a way that is not transient, or has failed three times.
func Retry(ctx context.Context, transient func(error) bool, try func() error) error {
	err := try()
	for _, pause := range pauses {
		if err == nil || !transient(err) {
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

// statusError is a web server's response other than 200.
type statusError struct {
	URL  string
	Code int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.URL, e.Code, http.StatusText(e.Code))
}

// Transient reports whether a request that failed so may work a moment later. A host that does not exist, or that has
// let a whole deadline pass, is taken to be out of reach.
func Transient(err error) bool {
	busy := func(code int) bool {
		return code >= http.StatusInternalServerError || code == http.StatusTooManyRequests
	}
	if response, ok := errors.AsType[*transport.Error](err); ok {
		return busy(response.StatusCode)
	}
	if response, ok := errors.AsType[*statusError](err); ok {
		return busy(response.Code)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return !network.Timeout()
	}
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// Get hands the body at a URL to read.
func Get(ctx context.Context, url string, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return &statusError{request.URL.Redacted(), response.StatusCode}
	}
	return read(response.Body)
}
