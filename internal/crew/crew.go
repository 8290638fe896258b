// Package crew gives each of a changing set of streams a goroutine of its own.
package crew

import (
	"slices"
	"sync"
)

// A Crew works on its items in rounds. The zero value is ready for use, by one goroutine.
type Crew[T comparable] struct {
	queues  map[T]chan func(T)
	working sync.WaitGroup
}

// Run calls work for each item on that item's goroutine, and waits for them all.
// A goroutine starts with its item's first round, and stops at the first without it.
func (c *Crew[T]) Run(items []T, work func(T)) {
	for item, queue := range c.queues {
		if !slices.Contains(items, item) {
			close(queue)
			delete(c.queues, item)
		}
	}
	c.working.Add(len(items))
	for _, item := range items {
		c.queue(item) <- work
	}
	c.working.Wait()
}

// Stop ends every goroutine.
func (c *Crew[T]) Stop() { c.Run(nil, nil) }

func (c *Crew[T]) queue(item T) chan<- func(T) {
	if queue := c.queues[item]; queue != nil {
		return queue
	}
	if c.queues == nil {
		c.queues = map[T]chan func(T){}
	}
	queue := make(chan func(T), 1)
	c.queues[item] = queue
	go func() {
		for work := range queue {
			work(item)
			c.working.Done()
		}
	}()
	return queue
}
