package cache

import (
	"testing"
	"time"
)

func TestLookup(t *testing.T) {
	c := New(100000)
	for key := 0; key < 1000; key++ {
		if c.Get(key) != key*key {
			t.Fatal("wrong value for", key)
		}
	}
}

func TestTwoClients(t *testing.T) {
	c := New(100000)
	c.Serve(50 * time.Millisecond)
	c.Serve(50 * time.Millisecond)
	if c.Wait() == 0 {
		t.Fatal("no hits")
	}
}

func TestEmpty(t *testing.T) {
	if New(1).Wait() != 0 {
		t.Fatal("hits out of nowhere")
	}
}
