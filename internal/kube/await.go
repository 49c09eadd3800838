package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/e2e-framework/klient/wait"
)

const (
	pollInterval     = 100 * time.Millisecond
	progressInterval = 15 * time.Second
)

type progressKey struct{}

// WithProgress returns a context under which a long Await says from time to time what it is waiting for.
func WithProgress(ctx context.Context, printf func(format string, args ...any)) context.Context {
	return context.WithValue(ctx, progressKey{}, printf)
}

// Await polls until check returns nil. On a timeout the error says what was awaited and what was last seen.
func Await(ctx context.Context, what string, timeout time.Duration, check func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	last := errors.New("no answer")
	printf, _ := ctx.Value(progressKey{}).(func(string, ...any))
	announced := time.Now()
	err := wait.For(func(ctx context.Context) (bool, error) {
		err := check(ctx)
		// A check that the deadline cut short says less than the one before it.
		if ctx.Err() == nil {
			last = err
		}
		if err != nil && printf != nil && time.Since(announced) > progressInterval {
			printf("still waiting for %s: %v", what, last)
			announced = time.Now()
		}
		return err == nil, nil
	}, wait.WithContext(bounded), wait.WithTimeout(timeout), wait.WithInterval(pollInterval), wait.WithImmediate())
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
	default:
		return fmt.Errorf("waited %s for %s: %w", timeout, what, last)
	}
}

// Deleted is a check for Await that passes once the object is gone.
func (c *Client) Deleted(object client.Object) func(context.Context) error {
	return check(c.conditions.ResourceDeleted(object), func() string { return "it is still there" })
}

// PodReady is a check for Await that passes once the Pod is ready. It updates the Pod each time.
func (c *Client) PodReady(pod *corev1.Pod) func(context.Context) error {
	return check(c.conditions.PodReady(pod), func() string { return "its conditions are " + Conditions(pod.Status.Conditions) })
}

// check turns one of e2e-framework's conditions into a check for Await, by adding what was seen while it did not hold.
func check(condition func(context.Context) (bool, error), seen func() string) func(context.Context) error {
	return func(ctx context.Context) error {
		met, err := condition(ctx)
		if err == nil && !met {
			err = errors.New(seen())
		}
		return err
	}
}

// Conditions describes an object's status conditions to a person. Every API's conditions have the same fields.
func Conditions[Condition any](conditions []Condition) string {
	var common []metav1.Condition
	data, _ := json.Marshal(conditions) // API objects always encode.
	_ = json.Unmarshal(data, &common)
	var parts []string
	for _, c := range common {
		part := fmt.Sprintf("%s=%s", c.Type, c.Status)
		if why := cmp.Or(c.Message, c.Reason); why != "" && c.Status != metav1.ConditionTrue {
			part += " (" + why + ")"
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
