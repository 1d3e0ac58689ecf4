/*
 * Asks the decoder about every opcode, and runs each load that it would probe, with a uprobe and
 * without. Fails unless the registers and flags come out the same. Prints how many there were.
 */
#include "uprobe-self.h"

#include <sys/mman.h>

#include "x86/decode.h"

#define FORM_BYTES 16
#define MOST_FORMS 512
#define RETURN 0xc3
#define THROUGH_DI 7
#define THROUGH_IP 5

/* The code of each form, then the cell that they all read. */
struct text {
    uint8_t forms[MOST_FORMS][FORM_BYTES];
    uint64_t cell;
};

struct state {
    uint64_t ax, bx, cx, dx, si, di, flags;
};

static struct state run(const struct text *text, size_t form)
{
    struct state state = {0x1111111111111181,     2, 0x3333333333333383, 0x8586, 0x4444444444444484,
                          (uintptr_t)&text->cell, 0};
    __asm__ volatile("sub $128, %%rsp; cmp %%rax, %%rbx; call *%[code]; pushf; pop %[flags];"
                     "add $128, %%rsp"
                     : "+a"(state.ax), "+b"(state.bx), "+c"(state.cx), "+d"(state.dx),
                       "+S"(state.si), "+D"(state.di), [flags] "=r"(state.flags)
                     : [code] "r"(text->forms[form])
                     : "cc", "memory");
    return state;
}

/* `operand` is a register or, in a group, the operation. Returns whether that would get a probe. */
static bool assemble(struct text *text, size_t form, const char *start, uint8_t opcode,
                     uint8_t operand, uint8_t addressing)
{
    uint8_t *code = memset(text->forms[form], 0x85, FORM_BYTES);
    uint8_t *end = mempcpy(code, start, strlen(start));
    *end++ = opcode;
    *end++ = operand << 3 | addressing;
    struct instruction load;
    if (!decode(code, FORM_BYTES, 0, &load) || !load.probeable_load ||
        load.extent.base != (addressing == THROUGH_IP ? RW_IP : RW_DI) || opcode == 0x0f ||
        opcode == 0x66 || (opcode & 0xf0) == 0x40)
        return false;
    int32_t distance = (int32_t)((uint8_t *)&text->cell - code - load.length);
    if (addressing == THROUGH_IP)
        memcpy(end, &distance, sizeof(distance));
    code[load.length] = RETURN;
    return true;
}

static size_t assemble_all(struct text *text)
{
    static const char *const starts[] = {"", "\x66", "\x48", "\x0f", "\x66\x0f", "\x48\x0f"};
    /* SI first: a kernel borrows it to step an instruction that is relative to IP. */
    static const uint8_t operands[] = {6, 7, 0, 1};
    size_t count = 0;
    for (unsigned number = 0; number < sizeof(starts) / sizeof(*starts) * 512; number++) {
        bool is_made = false;
        for (size_t i = 0; i < sizeof(operands) && !is_made; i++)
            is_made = assemble(text, count, starts[number / 512], number / 2, operands[i],
                               number % 2 ? THROUGH_IP : THROUGH_DI);
        count += is_made;
        require(count < MOST_FORMS, "there are too many forms");
    }
    return count;
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: probe-loads FILE-TO-WRITE");
    static struct text draft = {.cell = 0x8877665584838281};
    size_t count = assemble_all(&draft);
    FILE *file = fopen(argv[1], "w+e");
    require(file && fwrite(&draft, sizeof(draft), 1, file) && !fflush(file), "cannot write it");
    const struct text *text =
        mmap(NULL, sizeof(draft), PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
    require(text != MAP_FAILED && !fclose(file), "cannot map it");

    for (size_t form = 0; form < count; form++) {
        struct state plain = run(text, form);
        int probe = uprobe_self(argv[1], form * FORM_BYTES);
        require(probe >= 0, "the kernel refuses form %zu", form);
        struct state probed = run(text, form);
        require_one_hit(probe);
        require(memcmp(&plain, &probed, sizeof(plain)) == 0, "a probe changes form %zu", form);
    }
    printf("%zu\n", count);
    return 0;
}
