module crossings

go 1.19
