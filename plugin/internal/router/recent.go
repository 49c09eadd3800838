package router

import (
	"maps"
	"sync"
	"time"
)

// mostRecent bounds the memory, however fast Rollouts come and go.
const mostRecent = 4096

// recent is a map that forgets.
type recent[V any] struct {
	lifetime time.Duration

	mu      sync.Mutex
	entries map[string]aged[V]
	swept   time.Time
}

type aged[V any] struct {
	value V
	added time.Time
}

func newRecent[V any](lifetime time.Duration) *recent[V] {
	return &recent[V]{lifetime: lifetime, entries: map[string]aged[V]{}}
}

func (r *recent[V]) expired(entry aged[V]) bool { return time.Since(entry.added) > r.lifetime }

// add keeps a value unless the key has one. It returns the key's value, and whether that is the new one.
func (r *recent[V]) add(key string, value V) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if entry := r.entries[key]; !r.expired(entry) {
		return entry.value, false
	}
	r.store(key, value)
	return value, true
}

// set replaces the key's value.
func (r *recent[V]) set(key string, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store(key, value)
}

func (r *recent[V]) store(key string, value V) {
	if time.Since(r.swept) > r.lifetime {
		r.sweep()
	}
	for other := range r.entries {
		if len(r.entries) < mostRecent {
			break
		}
		delete(r.entries, other)
	}
	r.entries[key] = aged[V]{value, time.Now()}
}

func (r *recent[V]) sweep() {
	maps.DeleteFunc(r.entries, func(_ string, entry aged[V]) bool { return r.expired(entry) })
	r.swept = time.Now()
}

func (r *recent[V]) get(key string) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.entries[key]
	return entry.value, !r.expired(entry)
}

// count returns the number of keys.
func (r *recent[V]) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sweep()
	return len(r.entries)
}

// take removes the key, and returns what it had.
func (r *recent[V]) take(key string) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.entries[key]
	delete(r.entries, key)
	return entry.value, !r.expired(entry)
}

// isNew adds the key to a set.
func isNew(set *recent[struct{}], key string) bool {
	_, added := set.add(key, struct{}{})
	return added
}
