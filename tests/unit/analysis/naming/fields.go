// See fields.c.
package main

type stats struct{ misses, hits int }

type conn struct {
	name  string
	stats stats
	peer  *conn
	pool  *pool
	slots [4]int
	out   buffer
	err   error
}

type buffer []byte

type pool struct{ size, idle, busy, limit int }

var (
	part    int
	totals  stats
	current = &conn{}
)

//go:noinline
func globals() {
	part = 1        // names: main.part
	totals.hits = 1 // names: main.totals.hits
}

//go:noinline
func (c *conn) first() {
	c.stats.hits = 1 // names: conn.stats.hits
}

//go:noinline
func (c *conn) overwritten() {
	c.pool.limit = 1 // names: pool.limit
}

//go:noinline
func (c *conn) spilled(n int) {
	globals()
	c.stats.misses = 100 % n // names: conn.stats.misses
}

//go:noinline
func (c *conn) link(peer *conn, name string) {
	c.peer = peer // names: conn.peer
	c.name = name // names: conn.name
}

//go:noinline
func (c *conn) element(i int) {
	c.slots[i] = 1 // names: conn.slots[2]
}

//go:noinline
func throughGlobal() {
	current.stats.hits = 1 // names: conn.stats.hits
}

//go:noinline
func lookUp() *conn { return current }

//go:noinline
func local() {
	c := lookUp()
	globals()
	c.stats.hits = 1 // names: conn.stats.hits
}

//go:noinline
func captured() func() {
	c, calls := lookUp(), 0
	return func() {
		calls++
		c.stats.misses = calls // names: conn.stats.misses
	}
}

//go:noinline
func (c *conn) reset(err error) {
	c.out = c.out[:0] // names: conn.out
	c.err = err       // names: conn.err
}

func main() {
	current.reset(nil)
	local()
	captured()()
	current.first()
	current.overwritten()
	current.spilled(3)
	current.link(current, "")
	current.element(1)
	throughGlobal()
}
