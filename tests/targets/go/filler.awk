# Writes a Go file with 100,000 heap stores that never run, to make a binary of a large server's size.
BEGIN {
	if (!functions)
		functions = 4000
	stores = 25; fields = 64

	print "package main\n\ntype fillerRecord struct {"
	for (i = 0; i < fields; i++)
		printf "\tf%d %s\n", i, type_of(i)
	print "}"

	for (f = 0; f < functions; f++) {
		printf "\nfunc filler%d(r *fillerRecord, n int64) {\n", f
		for (s = 0; s < stores; s++) {
			i = (f + 5 * s) % fields
			if (s % 5 == 4)
				printf "\tn = int64(compute(int(n), %d))\n", s
			printf "\tr.f%d %s %s(n + %d)\n", i, s % 3 ? "=" : "+=", type_of(i), f + s
		}
		print "}"
	}

	print "\nvar fillers = []func(*fillerRecord, int64){"
	for (f = 0; f < functions; f++)
		printf "\tfiller%d,\n", f
	print "}\n\nfunc init() {\n\tlinked = append(linked, fillers)\n}"
}

function type_of(field) {
	return field % 4 ? "int64" : "int32"
}
