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
}

// Get returns the key's value, or the error that computing it gave.
func (m *Map[K, V]) Get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	stored, asked := m.entries.LoadOrStore(key, &entry[V]{done: make(chan struct{})})
	e := stored.(*entry[V]) //nolint:forcetypeassert // Nothing else is stored.
	if !asked {
		e.value, e.err = compute()
		close(e.done)
	}
	<-e.done
	if ctx.Err() != nil {
		m.Forget(key) // One resource's timeout is not the others'.
	}
	return e.value, e.err
}

// Forget makes the next Get of a key compute it again.
func (m *Map[K, V]) Forget(key K) { m.entries.Delete(key) }

// Clear forgets every key.
func (m *Map[K, V]) Clear() { m.entries.Clear() }
