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
		# The writer of the far-setter shape is two calls deep, and each is far from all that runs.
		if (f == int(functions / 3))
			print "\n//go:noinline\nfunc applyQuota(t *tenant, n int) {\n\tstoreQuota(t, n)\n}"
		if (f == int(functions * 2 / 3))
			print "\n//go:noinline\nfunc storeQuota(t *tenant, n int) {\n\tt.quota = n\n}"
	}

	print "\nvar fillers = []func(*fillerRecord, int64){"
	for (f = 0; f < functions; f++)
		printf "\tfiller%d,\n", f
	print "}\n\nfunc init() {\n\tlinked = append(linked, fillers)\n}"
}

function type_of(field) {
	return field % 4 ? "int64" : "int32"
}
