/*
 * All that we read of a Go program, in about a kilobyte, where Go's linker would write a megabyte.
 * FORMAT is that of pclntab: 16, 18 or 20.
 */
#if FORMAT == 16
#define MAGIC 0xfffffffa
#define FIELD .quad
#define FROM(base) 0
#elif FORMAT == 18
#define MAGIC 0xfffffff0
#else
#define MAGIC 0xfffffff1
#endif
#ifndef FIELD
#define FIELD .long
#define FROM(base) base
#endif

#define R_X86_64_RELATIVE 8
#define KIND_STRUCT 25
#define WRAPPER_ID 21

.macro slice data, length
    .quad \data, \length, \length
.endm

.macro function start, name, id, inline_table
    .balign 8
    FIELD \start - FROM(text)
    .long \name - names, 0, 0
    .long sp_table - values, file_table - values, line_table - values
    .long 3, 0 /* further tables; unit */
#if FORMAT == 20
    .long 1 /* first line */
#endif
    .byte \id, 0, 0, 4 /* the last counts the data */
    .long 0, 0, \inline_table - values
#if FORMAT == 16
    .balign 8
#endif
    FIELD 0, 0, 0, tree - FROM(gofunc)
.endm

.macro inlined_call name, id, site
#if FORMAT == 20
    .long \id, \name - names, \site, 1
#else
    .long \id << 16, 0, 1, \name - names, \site
#endif
.endm

.macro name text
    .pushsection .text, 1
name_\@:
#if FORMAT == 16
    .byte 0
#endif
    .byte 0, 2f - 1f
1:  .ascii "\text"
2:  .popsection
    .quad name_\@
.endm

.macro struct field_count
    .quad 256, 0
    .byte 0, 0, 0, 0, 0, 0, 0, KIND_STRUCT
    .quad 0, 0, 0
    name runtime
    .quad . + 24, \field_count, \field_count
.endm

.macro field text, type, offset
    name \text
#if FORMAT == 16
    .quad \type, \offset << 1
#else
    .quad \type, \offset
#endif
.endm

    .text
    .globl _start
_start:
    .quad module, R_X86_64_RELATIVE, header
    .quad gofunc_word, R_X86_64_RELATIVE, gofunc

text:
outer:   .fill 16, 1, 0x90
wrapper: .fill 16, 1, 0x90
text_end:

module:
    .quad header
    slice names, (units - names)
    slice units, (files - units)
    slice files, (values - files)
    slice values, (funcs - values)
    slice funcs, (funcs_end - funcs)
    slice funcs, 3
    .quad 0, text, text_end, text
    .org module + 40 * 8
gofunc_word:
    .quad 0

header:
    .long MAGIC
    .byte 0, 0, 1, 8
    .quad 2, 2 /* functions, files */
#if FORMAT != 16
    .quad text
#endif
    .quad names - header, units - header, files - header, values - header, funcs - header

names:
outer_name:   .asciz "main.outer"
wrapper_name: .asciz "main.(*T).wrapper"
inner_name:   .asciz "main.inner[go.shape.int]"
units:        .long 0, assembly_file - files
files:        .asciz "main.go"
assembly_file: .asciz "asm.s"

/* Pairs of a change in value, zigzag-encoded, and a length. */
values:       .byte 0
sp_table:     .byte 2, 4, 32, 12, 0
file_table:   .byte 2, 12, 2, 4, 0
line_table:   .byte 0x80, 1, 8, 3, 8, 0
inline_table: .byte 0, 4, 2, 4, 2, 8, 0

    .balign 8
funcs:
    FIELD outer - FROM(text), outer_record - funcs
    FIELD wrapper - FROM(text), wrapper_record - funcs
    FIELD text_end - FROM(text), 0
    .balign 8
outer_record:
    function outer, outer_name, 0, inline_table
    .balign 8
wrapper_record:
    function wrapper, wrapper_name, WRAPPER_ID, values
funcs_end:

gofunc:
tree:
    inlined_call wrapper_name, WRAPPER_ID, 0
    inlined_call inner_name, 0, 4

    .balign 8
byte_type:
    .quad 1
word_type:
    .quad 8
g_pointer:
    .quad 8, 0, 0, 0, 0, 0, g
m_pointer:
    .quad 8, 0, 0, 0, 0, 0, m
g:  struct 5
    field stackguard0, word_type, 16
    field m, m_pointer, 48
    field goid, word_type, 152
    field preemptStop, byte_type, 177
    field gopc, word_type, 224
m:  struct 1
    field curg, g_pointer, 192
