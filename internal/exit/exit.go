// Package exit ties errors to the exit statuses of the trueweight command.
package exit

import "errors"

// Status is an exit status.
type Status int

// The exit statuses.
const (
	Passed    Status = 0
	Failed    Status = 1 // the thing under test failed
	Usage     Status = 2 // bad usage or input
	CannotRun Status = 3 // the cell could not be run
)

type statusError struct {
	error
	status Status
}

func (e statusError) Unwrap() error { return e.error }

// With marks an error with a status. It returns nil for nil, and an error that already has a status keeps it.
func With(status Status, err error) error {
	if err == nil || errors.As(err, new(statusError)) {
		return err
	}
	return statusError{err, status}
}

// Of returns the status for an error. One that was never marked is bad usage, as are the flag parser's.
func Of(err error) Status {
	if err == nil {
		return Passed
	}
	if marked, ok := errors.AsType[statusError](err); ok {
		return marked.status
	}
	return Usage
}
