package framework

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WarningCheck is that the Rollout's owner is told of something by a Warning Event.
const WarningCheck Check = "warning"

// Warned returns an error unless some Warning Event on the Rollout holds all the words. Any sender and any
// reason will do, since plugins differ in those.
func (a *App) Warned(words ...string) error {
	var events corev1.EventList
	a.env.Must(a.env.Client.List(a.env.Ctx, &events, client.InNamespace(a.env.Namespace),
		client.MatchingFields{"type": corev1.EventTypeWarning, "involvedObject.kind": "Rollout", "involvedObject.name": a.Name}))
	var messages []string
	for _, event := range events.Items {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(event.Message, word) }) {
			return nil
		}
		messages = append(messages, event.Message)
	}
	return fmt.Errorf("the warnings: %s", quoted(messages))
}

// ExpectWarning waits for a Warning Event on the Rollout that holds all the words.
func (a *App) ExpectWarning(check Check, words ...string) {
	a.env.Await(check, fmt.Sprintf("a Warning Event with %s on Rollout %s", quoted(words), a.Name), GatewayBound, func() error {
		return a.Warned(words...)
	})
}

func quoted(texts []string) string {
	if len(texts) == 0 {
		return "none"
	}
	return `"` + strings.Join(texts, `", "`) + `"`
}
