package main

import "strconv"

// TiDB 48191: planners walk one cached syntax tree, and the visitor stores each child back into
// its parent. Write against write, of the same pointer, on every request.

const (
	planners       = 6
	plansPerSecond = 500 // for each planner
)

type syntaxNode struct {
	token    string
	children []*syntaxNode
}

type visitor interface {
	leave(*syntaxNode) *syntaxNode
}

// A planBuilder rewrites nothing: it hands back the node that it was given.
type planBuilder struct {
	steps []string
}

func (b *planBuilder) leave(n *syntaxNode) *syntaxNode {
	b.steps = append(b.steps, "eval "+n.token)
	return n
}

// setChild is small enough to be inlined, which gives the stack an inlined frame.
func (n *syntaxNode) setChild(i int, child *syntaxNode) {
	n.children[i] = child // race: write
}

func (n *syntaxNode) accept(v visitor) *syntaxNode {
	for i := range n.children {
		child := n.children[i]         // race: read
		n.setChild(i, child.accept(v)) // race: inlined call
	}
	return v.leave(n)
}

func parseQuery(depth int) *syntaxNode {
	n := &syntaxNode{token: "op" + strconv.Itoa(depth)}
	if depth > 0 {
		n.children = []*syntaxNode{parseQuery(depth - 1), parseQuery(depth - 1)}
	}
	return n
}

//go:noinline
func planQuery(cached *syntaxNode, g *guard) int {
	builder := new(planBuilder)
	g.lock()
	cached.accept(builder) // race: outer call
	g.unlock()
	return compute(len(builder.steps), 5000)
}

func runPlanner(cached *syntaxNode, g *guard) {
	repeat(plansPerSecond, func(int) { use(planQuery(cached, g)) })
}

//go:noinline
func spawnPlanner(cached *syntaxNode, g *guard) {
	go runPlanner(cached, g) // race: go
}

//go:noinline
func openPlannerPool(cached *syntaxNode, g *guard) {
	for i := 0; i < planners; i++ {
		spawnPlanner(cached, g) // race: spawn call
	}
}

func startTree(racy bool) {
	openPlannerPool(parseQuery(3), newGuard(racy))
}
