module shapes

// The loopvar shape needs the loop variables of Go before 1.22.
go 1.19
