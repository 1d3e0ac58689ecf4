/* What the C and C++ libraries write for their callers. Arguments come in DI, SI, DX and CX. */
#include "runtime/call_table.h"
#include "runtime/names.h"

/* libstdc++'s names, and libc++'s. */
#define GNU_STRING "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
#define LLVM_STRING "_ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE"
#define OF_STRING(member) GNU_STRING member "*", LLVM_STRING member "*"

#define SMALLEST_BLOCK 8 /* of any allocator */
#define BLOCK AT(RW_DI, 0, SMALLEST_BLOCK, .rule = RW_HEAP_BLOCK)
#define STRING AT(RW_DI, 0, 16) /* any use of a string reads one of its first two words */

static const struct library_call calls[] = {
    {NAMES("memcpy", "memmove", "memset", "mempcpy", "__memcpy_chk", "__memmove_chk",
           "__memset_chk"),
     AT(RW_DI, 0, 1, .rule = RW_COUNTED, .count = RW_DX), .is_copy = true},
    {NAMES("bzero", "explicit_bzero", "__explicit_bzero_chk"),
     AT(RW_DI, 0, 1, .rule = RW_COUNTED, .count = RW_SI)},
    {NAMES("strncpy", "stpncpy", "__strncpy_chk"),
     AT(RW_DI, 0, 1, .rule = RW_COUNTED, .count = RW_DX)},
    /* Of a string, only the first byte is sure. */
    {NAMES("strcpy", "stpcpy", "sprintf", "vsprintf", "__st[rp]cpy_chk", "__sprintf_chk",
           "__vsprintf_chk"),
     AT(RW_DI, 0, 1)},
    {NAMES("snprintf", "vsnprintf", "__snprintf_chk", "__vsnprintf_chk"),
     AT(RW_DI, 0, 1, .rule = RW_IF_ANY, .count = RW_SI)},
    {NAMES("strlcpy"), AT(RW_DI, 0, 1, .rule = RW_IF_ANY, .count = RW_DX)},
    {NAMES("strcat", "strncat", "__strcat_chk", "__strncat_chk"), AT(RW_DI, 0, 1),
     .promise = PROMISE_READ},
    {NAMES("qsort", "qsort_r"), AT(RW_DI, 0, 1, .rule = RW_IF_SEVERAL, .count = RW_SI),
     .promise = PROMISE_READ},
    {NAMES("read", "pread", "pread64", "recv", "recvfrom", "__read_chk", "__recv_chk"),
     AT(RW_SI, 0, 1, .rule = RW_IF_ANY, .count = RW_DX), .promise = PROMISE_NONE},
    {NAMES("fgets", "fread", "__fgets_chk", "__fread_chk"), AT(RW_DI, 0, 1),
     .promise = PROMISE_NONE},

    {NAMES("free", "realloc", "reallocarray"), BLOCK},
    {NAMES("_ZdlPv", "_ZdlPvm", "_ZdlPv*St11align_val_t"), BLOCK, .operation = "operator delete"},
    {NAMES("_ZdaPv", "_ZdaPvm", "_ZdaPv*St11align_val_t"), BLOCK, .operation = "operator delete[]"},

    /* A member that may change a container must not overlap any other use of it. */
    {NAMES(OF_STRING("6assign"), OF_STRING("aS"), GNU_STRING "9_M_assign*",
           LLVM_STRING "17__assign_*"),
     STRING, .operation = "std::string::assign"},
    {NAMES(OF_STRING("6append"), OF_STRING("pL"), OF_STRING("9push_back"),
           GNU_STRING "9_M_append*"),
     STRING, .operation = "std::string::append"},
    {NAMES(OF_STRING("7replace"), OF_STRING("6insert"), GNU_STRING "10_M_replace*",
           GNU_STRING "14_M_replace_aux*"),
     STRING, .operation = "std::string::replace"},
    {NAMES(OF_STRING("5erase"), GNU_STRING "8_M_erase*"), STRING,
     .operation = "std::string::erase"},
    {NAMES(OF_STRING("6resize"), OF_STRING("7reserve"), GNU_STRING "9_M_mutate*",
           LLVM_STRING "*__grow_by*"),
     STRING, .operation = "std::string::resize"},
    {NAMES(OF_STRING("4swap")), STRING, .operation = "std::string::swap"},

    /* Every search begins at a tree's root: libstdc++ passes its holder, and libc++ the node. */
    {NAMES("_ZSt29_Rb_tree_insert_and_rebalance*"), AT(RW_CX, 8, 8),
     .operation = "insertion into a map or set"},
    {NAMES("_ZSt28_Rb_tree_rebalance_for_erase*"), AT(RW_SI, 8, 8),
     .operation = "erasure from a map or set"},
    {NAMES("_ZNSt3__127__tree_balance_after_insert*"), AT(RW_DI, 0, 16),
     .operation = "insertion into a map or set"},
    {NAMES("_ZNSt3__113__tree_remove*"), AT(RW_DI, 0, 16),
     .operation = "erasure from a map or set"},
    /* And at a hash table's buckets. */
    {NAMES("_ZNSt10_HashtableI*E21_M_insert_unique_nodeE*",
           "_ZNSt10_HashtableI*E20_M_insert_multi_nodeE*"),
     AT(RW_DI, 0, 8), .operation = "insertion into a hash table"},
    {NAMES("_ZNSt10_HashtableI*E9_M_rehashE*", "_ZNSt3__112__hash_tableI*E8__rehashE*",
           "_ZNSt3__112__hash_tableI*E11__do_rehashI*"),
     AT(RW_DI, 0, 8), .operation = "rehashing of a hash table"},
    {NAMES("_ZNSt8__detail15_List_node_base7_M_hook*"), AT(RW_SI, 8, 8),
     .operation = "std::list::insert"},
    {NAMES("_ZNSt8__detail15_List_node_base9_M_unhook*"), AT(RW_DI, 0, 16),
     .operation = "std::list::erase"},
    {0},
};

const struct library_call *native_call_named(const char *callee)
{
    /* gcc gives a suffix, such as .isra.0, to a copy of a function that takes other arguments. */
    return callee && !strchr(callee, '.') ? call_table_find(calls, callee) : NULL;
}

bool native_is_container_code(const char *function)
{
    static const char *const containers[] = {
        "_ZNSt7__cxx1112basic_string*",
        "_ZNKSt7__cxx1112basic_string*",
        "_ZNSt3__112basic_string*",
        "_ZNKSt3__112basic_string*",
        "_ZSt18_Rb_tree_*",
        "_ZSt28_Rb_tree_*",
        "_ZSt29_Rb_tree_*",
        "_ZNSt8__detail15_List_node_base*",
        NULL,
    };
    return name_is_in(function, containers);
}
