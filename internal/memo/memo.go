// Package memo lets the resources of one Terraform run share what each would otherwise read for itself.
package memo

import (
	"context"
	"sync"
)

// Map computes each key's value once, however many ask for it at the same time. The zero value is empty.
type Map[K comparable, V any] struct{ entries sync.Map }

// entry is waited for on a channel, since a goroutine that waits for a lock holds up the tests' simulated clock.
type entry[V any] struct {
	done  chan struct{}
	value V
	err   error
	// cutShort is set if the context ended meanwhile. One resource's timeout is not the others'.
	cutShort bool
}

// Get returns the key's value, or the error that computing it gave.
func (m *Map[K, V]) Get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	for {
		stored, asked := m.entries.LoadOrStore(key, &entry[V]{done: make(chan struct{})})
		e := stored.(*entry[V]) //nolint:forcetypeassert // Nothing else is stored.
		if !asked {
			e.value, e.err = compute()
			if e.cutShort = ctx.Err() != nil; e.cutShort {
				m.entries.CompareAndDelete(key, e)
			}
			close(e.done)
		}
		if <-e.done; !e.cutShort || ctx.Err() != nil {
			return e.value, e.err
		}
	}
}

// Forget makes the next Get of a key compute it again.
func (m *Map[K, V]) Forget(key K) { m.entries.Delete(key) }

// Clear forgets every key.
func (m *Map[K, V]) Clear() { m.entries.Clear() }
