package route

import (
	"strconv"
	"time"
)

// A retry leaves no trace in the Rollout, and a route at rest holds nothing of the plugin's. So the aborts of a sticky
// canary are counted on its ReplicaSet, with the time of the last one.
const (
	abortsAnnotation    = "trueweight.github.io/gatewayapi-aborts"
	abortedAtAnnotation = "trueweight.github.io/gatewayapi-aborted-at"
	revisionAnnotation  = "rollout.argoproj.io/revision"
)

// Attempt tells one try at a revision from the others. All routes of a Rollout choose the same clients by it.
type Attempt struct {
	// Revision is the pod template hash, and Number the controller's count of revisions.
	Revision string
	Number   int64
	// Aborts counts the earlier tries at the revision.
	Aborts int64
}

// AttemptOf reads the annotations of a revision's ReplicaSet. A number that is missing or damaged counts as 0.
func AttemptOf(revision string, annotations map[string]string) Attempt {
	number, _ := strconv.ParseInt(annotations[revisionAnnotation], 10, 32)
	aborts, _ := strconv.ParseInt(annotations[abortsAnnotation], 10, 32)
	return Attempt{Revision: revision, Number: number, Aborts: aborts}
}

// CountAbort returns the annotations that add an abort to a ReplicaSet's, or nil if they have it already.
func CountAbort(annotations map[string]string, abortedAt time.Time) map[string]string {
	at := abortedAt.UTC().Format(time.RFC3339)
	if annotations[abortedAtAnnotation] == at {
		return nil
	}
	return map[string]string{abortsAnnotation: strconv.FormatInt(AttemptOf("", annotations).Aborts+1, 10), abortedAtAnnotation: at}
}
