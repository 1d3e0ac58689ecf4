//go:build assembly

#include "textflag.h"

TEXT ·systemCall(SB), NOSPLIT, $0-32
	MOVQ number+0(FP), AX
	MOVQ address+8(FP), DI
	MOVQ size+16(FP), SI
	MOVQ rights+24(FP), DX
	SYSCALL
	RET
