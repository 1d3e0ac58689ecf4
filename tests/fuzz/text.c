/* The small parsers. The first byte of the input chooses one, and the rest is for it. */
#include "analysis/suppressions.h"
#include "base/util.h"
#include "cli/values.h"
#include "fuzz/fuzz.h"
#include "source/operands.h"
#include "source/statement.h"
#include "x86/dataflow.h"
#include "x86/listing.h"
#include "x86/scan.h"

#define MAX_INSTRUCTIONS 32
#define CODE_ADDRESS 0x401000

static char *text_of(const uint8_t *data, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), data, size);
}

static enum name_kind kind_by_initial(void *context, const struct token *name)
{
    (void)context;
    if (name->text[0] < 'a')
        return NAME_UNDECLARED;
    return name->text[0] == 's' ? NAME_ATOMIC : NAME_ORDINARY;
}

static bool reads_operands(void *is_rust, struct token_run statement)
{
    return operands_are_builtin(&(struct scope){0}, statement, *(bool *)is_rust);
}

static void judge_statement(const char *source, bool is_rust, const struct token *at, bool is_write)
{
    struct statement_finding finding = statement_examine(&(struct statement_query){
        .source = source,
        .line = at->line,
        .column = at->column,
        .is_rust = is_rust,
        .is_write = is_write,
        .variable = "hits",
        .function_line = 1,
        .look_up = kind_by_initial,
        .is_builtin = reads_operands,
        .context = &is_rust,
    });
    assert(is_write || finding.evidence != SOURCE_PLAIN || strstr(source, "hits"));
}

static void fuzz_source(const uint8_t *data, size_t size, bool is_rust)
{
    AUTO_FREE char *source = text_of(data, size);
    token_vec tokens = tokenize(source, is_rust);
    const char *end = source;
    vec_for_each (token, &tokens) {
        assert(token->text >= end && token->length > 0);
        end = token->text + token->length;
    }
    assert(end <= source + strlen(source));

    /* Judging is slow, so an input has one place judged: what follows its first tab. */
    vec_for_each (token, &tokens) {
        if (token->text > source && token->text[-1] == '\t') {
            judge_statement(source, is_rust, token, true);
            judge_statement(source, is_rust, token, false);
            break;
        }
    }
    /* Line tables also name columns and lines that are not there. */
    judge_statement(source, is_rust, &(struct token){.line = 1 + size % 8}, true);
    vec_free(&tokens);
}

static void fuzz_suppressions(const uint8_t *data, size_t size)
{
    struct frame frames[] = {
        {.function = "ns::Table<int>::put", .file = "/src/table.cc", .module = "/lib/libtable.so"},
        {.function = "main.(*T).serve"},
        {0},
    };
    struct access access = {
        .variable = "conn->stats.hits",
        .via = "memcpy",
        .stack = {.items = frames, .count = ARRAY_SIZE(frames)},
    };
    struct suppressions suppressions = {0};
    if (succeeded(suppressions_parse(&suppressions, "input", (const char *)data, size))) {
        bool matches = suppressions_match(&suppressions, &(key_vec){0}, (struct access[2]){access});
        bool matches_store = suppressions_match_store(&suppressions, &access);
        assert(matches || !matches_store);
    }
    suppressions_free(&suppressions);
}

static void fuzz_values(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = text_of(data, size);
    pid_t pid;
    int64_t ns;
    double share;
    struct watch_option watch;
    if (succeeded(parse_pid(text, &pid)))
        assert(pid > 0);
    if (succeeded(parse_duration("--for", text, BARE_NUMBER_REFUSED, &ns)))
        assert(ns > 0);
    if (succeeded(parse_duration("--for", text, BARE_NUMBER_IS_SECONDS, &ns)))
        assert(ns > 0);
    if (succeeded(parse_percentage("--budget", text, &share)))
        assert(share > 0 && share <= 1);
    if (succeeded(parse_watch(text, &watch)))
        assert(watch.size <= WATCH_MAX_SIZE);
}

static struct call_effect effect_by_address(const void *context, uint64_t target)
{
    (void)context;
    return (struct call_effect){.fresh = target & 0xf, .preserved = target >> 4 & 0xffff};
}

/* A probe goes on each store, so each must be a whole instruction. */
static void fuzz_scan(const uint8_t *data, size_t size)
{
    struct scan_request request = {
        .code = data, .size = size, .address = CODE_ADDRESS, .effect_of = effect_by_address};
    struct scan scan = {0};
    if (!scan_function(&request, &scan))
        assert(scan.stores.count == 0 && scan.calls.count == 0);

    uint64_t end = CODE_ADDRESS;
    vec_for_each (store, &scan.stores) {
        assert(store->instruction.probeable && store->instruction.address >= end);
        struct instruction again;
        uint64_t start = end;
        end = instruction_end(&store->instruction);
        assert(end <= CODE_ADDRESS + size);
        bool decoded = decode_ending_at(data + (start - CODE_ADDRESS), start, end, &again);
        assert(decoded && again.address == store->instruction.address);
    }
    scan_free(&scan);
}

static void fuzz_dataflow(const uint8_t *data, size_t size)
{
    struct listing function = {data, CODE_ADDRESS, size};
    struct instruction instruction;
    for (size_t at = 0, count = 0; count < MAX_INSTRUCTIONS; at += instruction.length, count++) {
        if (!decode(data + at, size - at, CODE_ADDRESS + at, &instruction))
            return;
        if (instruction.writes)
            dataflow_is_update(&function, &instruction);
        if (!instruction.reads)
            continue;
        struct load_uses uses = dataflow_uses(&function, &instruction);
        for (size_t i = 0; uses.tested && i < ARRAY_SIZE(uses.paths); i++)
            dataflow_end_of_path(&function, uses.paths[i], &(struct instruction){0});
    }
}

void fuzz(const uint8_t *data, size_t size)
{
    if (size == 0)
        return;
    switch (data[0]) {
    case 'c':
    case 'r':
        fuzz_source(data + 1, size - 1, data[0] == 'r');
        break;
    case 's':
        fuzz_suppressions(data + 1, size - 1);
        break;
    case 'v':
        fuzz_values(data + 1, size - 1);
        break;
    case 'x':
        fuzz_scan(data + 1, size - 1);
        fuzz_dataflow(data + 1, size - 1);
        break;
    default:
        break;
    }
}
