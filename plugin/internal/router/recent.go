package router

import (
	"maps"
	"sync"
	"time"
)

// recent is a set that forgets.
type recent struct {
	lifetime time.Duration

	mu    sync.Mutex
	added map[string]time.Time
	swept time.Time
}

func newRecent(lifetime time.Duration) *recent {
	return &recent{lifetime: lifetime, added: map[string]time.Time{}}
}

// add reports whether the key is new.
func (r *recent) add(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.swept) > r.lifetime {
		maps.DeleteFunc(r.added, func(_ string, at time.Time) bool { return time.Since(at) > r.lifetime })
		r.swept = time.Now()
	}
	if time.Since(r.added[key]) <= r.lifetime {
		return false
	}
	r.added[key] = time.Now()
	return true
}

// take removes the key, and reports whether it was there.
func (r *recent) take(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := r.added[key]
	delete(r.added, key)
	return time.Since(at) <= r.lifetime
}
