/* What Go's runtime and library write for a caller. Arguments come in AX, BX, CX, DI and SI. */
#include <string.h>

#include "runtime/call_table.h"

/*
 * A send reads `closed` before it hands anything over. A receive or a second close may read it. No
 * send is held, since the close would then come first and make it panic.
 */
static const struct rival sending = {"runtime.chansend", "send on a channel", ACCESS_READ};
/* An Add to a counter of zero must come before any Wait for it, and after any earlier one. */
static const struct rival waiting = {"sync.(*WaitGroup).Wait", "WaitGroup.Wait", ACCESS_READ};
static const struct rival adding = {"sync.(*WaitGroup).Add", "WaitGroup.Add", ACCESS_WRITE};

/* What an interface may lead to: a generator's state, and a hash's length or its sum so far. */
static const struct library_call methods[] = {
    {NAMES("math/rand.(*rngSource).Int63", "math/rand/v2.(*PCG).Uint64"), AT(RW_AX, 0, 8),
     .is_per_caller = true},
    {NAMES("hash/fnv.([*]sum*).Write", "hash/crc32.(*digest).Write", "hash/crc64.(*digest).Write",
           "hash/adler32.(*digest).Write"),
     AT(RW_AX, 0, 4), .is_per_caller = true},
    {NAMES("crypto/md5.(*digest).Write"), AT(RW_AX, 88, 8), .is_per_caller = true},
    {NAMES("crypto/sha1.(*digest).Write"), AT(RW_AX, 96, 8), .is_per_caller = true},
    {NAMES("crypto/sha256.(*digest).Write", "crypto/internal/fips140/sha256.(*Digest).Write"),
     AT(RW_AX, 104, 8), .is_per_caller = true},
    {NAMES("crypto/sha512.(*digest).Write", "crypto/internal/fips140/sha512.(*Digest).Write"),
     AT(RW_AX, 200, 8), .is_per_caller = true},
    {0},
};

static const struct library_call calls[] = {
    {NAMES("runtime.memmove"), AT(RW_AX, 0, 1, .rule = RW_COUNTED, .count = RW_CX),
     .is_copy = true},
    {NAMES("runtime.memclrNoHeapPointers", "runtime.memclrHasPointers"),
     AT(RW_AX, 0, 1, .rule = RW_COUNTED, .count = RW_BX), .is_copy = true},
    {NAMES("runtime.typedmemmove", "runtime.typedmemclr"), AT(RW_BX, 0, 0, .rule = RW_GO_VALUE),
     .is_copy = true},
    {NAMES("runtime.typedslicecopy"), AT(RW_BX, 0, 0, .rule = RW_GO_ELEMENTS), .is_copy = true},
    /* Any change to a map counts as a write to its length, which every map operation reads. */
    {NAMES("runtime.mapassign*", "runtime.mapdelete*", "runtime.mapclear"), AT(RW_BX, 0, 8)},

    {NAMES("runtime.closechan"), AT(RW_AX, 28, 4), .operation = "close of a channel",
     .rival = &sending},
    {NAMES("sync.(*WaitGroup).Add"), AT(RW_AX, 4, 4, .rule = RW_IF_FIRST_ADD, .count = RW_BX),
     .operation = "WaitGroup.Add", .rival = &waiting},
    {NAMES("sync.(*WaitGroup).Wait"), AT(RW_AX, 4, 4, .rule = RW_IF_ZERO),
     .operation = "WaitGroup.Wait", .rival = &adding},

    /* A Buffer's length, its offset, and a List's length. */
    {NAMES("bytes.(*Buffer).Write", "bytes.(*Buffer).WriteString", "bytes.(*Buffer).WriteByte",
           "bytes.(*Buffer).WriteRune", "bytes.(*Buffer).ReadFrom"),
     AT(RW_AX, 8, 8), .is_per_caller = true},
    {NAMES("bytes.(*Buffer).Read", "bytes.(*Buffer).ReadBytes", "bytes.(*Buffer).ReadString",
           "bytes.(*Buffer).ReadRune", "bytes.(*Buffer).readSlice"),
     AT(RW_AX, 24, 8), .is_per_caller = true},
    {NAMES("container/list.(*List).PushBack", "container/list.(*List).PushFront"), AT(RW_AX, 40, 8),
     .is_per_caller = true},
    /* A Rand begins with its source, which may have a lock. Shuffle and Read may not draw. */
    {NAMES("math/rand*.([*]Rand).Int*", "math/rand*.([*]Rand).Uint*",
           "math/rand*.([*]Rand).*Float*", "math/rand.(*Rand).Seed"),
     AT(RW_AX, 0, 8, .rule = RW_GO_INTERFACE), .is_per_caller = true},
    /* Their position. They may wait for input or output before they move it, or fail. */
    {NAMES("bufio.([*]Writer).Write*", "bufio.([*]Writer).Flush", "bufio.([*]Reader).Read*"),
     AT(RW_AX, 40, 8), .promise = PROMISE_READ, .is_per_caller = true},
    /* The first element. A generic function has its dictionary in AX. */
    {NAMES("sort.Slice", "sort.SliceStable"), AT(RW_BX, 0, 1, .rule = RW_GO_SLICE),
     .promise = PROMISE_READ, .is_per_caller = true},
    {NAMES("slices.Sort[[]*", "slices.SortFunc[[]*", "slices.SortStableFunc[[]*",
           "slices.pdqsort*"),
     AT(RW_BX, 0, 1, .rule = RW_IF_SEVERAL, .count = RW_CX), .operation = "slices.Sort",
     .promise = PROMISE_READ, .is_per_caller = true},
    {0},
};

const struct library_call *go_call_named(const char *callee)
{
    return call_table_find(calls, callee) ?: go_method_named(callee);
}

const struct library_call *go_method_named(const char *name)
{
    return call_table_find(methods, name);
}

bool go_is_rival(const char *function)
{
    for (const struct library_call *call = calls; call->names; call++) {
        if (call->rival && strcmp(function, call->rival->function) == 0)
            return true;
    }
    return false;
}
