/*
 * Generated programs, as each compiler optimises them: no atomic store may pass for a plain one,
 * and no load that the source never comes to for one that it makes.
 */
#include <inttypes.h>

#include "analysis/naming.h"
#include "analysis/native_judge.h"
#include "runtime/code.h"
#include "unit/symbols/native_fixture.h"

#define GENERATED "tests/unit/analysis/generated/"
#define MAX_DEPTH 3

static const char *const compilers[] = {"gcc -O2", "g++ -O3", "clang -O2", "clang++ -x c++ -O3",
                                        "gcc -Os"};

/* In a template, $ and a letter stand for one of the choices of that letter's rule. */
struct rule {
    char letter;
    const char *choices[24]; /* the first has no $ that leads back to it */
};

static void expand(FILE *out, const struct rule *rules, const char *template, int depth,
                   uint64_t *seed)
{
    for (; *template; template ++) {
        if (*template != '$') {
            fputc(*template, out);
            continue;
        }
        const struct rule *rule = rules;
        for (template ++; rule->letter != *template;)
            rule++;
        size_t count = 1;
        while (rule->choices[count] && (depth < MAX_DEPTH || rule->letter != 'S'))
            count++;
        expand(out, rules, rule->choices[random_next(seed) % count], depth + (rule->letter == 'S'),
               seed);
    }
}

/* Writes $OUT/functions.h, in which NUMBER counts the functions. */
static void generate(const struct rule *rules, const char *function, int count)
{
    AUTO_FREE char *path = scratch_path("functions.h");
    FILE *out = fopen(path, "w");
    uint64_t seed = strtoull(getenv("SEED") ?: "1", NULL, 10);
    for (int i = 0; i < count; i++) {
        fprintf(out, "#undef NUMBER\n#define NUMBER %d\n", i);
        expand(out, rules, function, 0, &seed);
    }
    assert_int_equal(fclose(out), 0);
}

static struct image *compile(const char *compiler, const char *fixture)
{
    AUTO_FREE char *command = xasprintf(
        "rm -f $OUT/program && %s -w -g -no-pie -fno-pie -I$OUT " GENERATED "%s -o $OUT/program",
        compiler, fixture);
    run(command);
    return open_scratch("program");
}

/* Against a write of which nothing is known. */
static struct evidence judge_at(struct image *image, const struct instruction *instruction,
                                const char *other_name)
{
    const struct function *function = image_function_at(image, instruction->address);
    struct listing code = code_of(image, function);
    const struct rw_extent *extent = &instruction->extent;
    bool is_global = extent->base >= RW_IP;
    struct native_facts facts = {
        .instruction = instruction->address,
        .data = extent->base == RW_IP ? instruction->address + extent->displacement : 0,
        .size = extent->size,
        .base = is_global ? 0 : extent->base,
        .offset = extent->displacement,
        .pointed_size = is_global ? 0 : extent->size,
        .is_update = instruction->reads && instruction->writes,
        .is_locked = instruction->locked,
        .is_within_write = extent->size <= sizeof(long),
        .may_fault = !is_global,
    };
    native_note_effect(&code, instruction, 0, &facts);
    struct native_access sides[2] = {
        {image, 0, "program", facts, naming_recorded(image, &facts), .open = open_source},
        {.variable.name = other_name},
    };
    struct evidence evidence[2] = {{.kind = instruction->writes ? ACCESS_WRITE : ACCESS_READ},
                                   {.kind = ACCESS_WRITE}};
    native_judge(sides, evidence);
    return evidence[0];
}

#define ATOMIC_OFFSET 0x4000 /* in struct cells */

static void no_atomic_store_is_plain(void **state)
{
    (void)state;
    static const struct rule rules[] = {
        {'V',
         {"1", "x", "y", "x + 1", "x * y", "LIMIT", "outside(x)", "(int)outside(y)", "RAISED",
          "x + RAISED", "inlined(x)", "unseen(x)", "LOAD(cells->atomic[0]) + 1", "cells->plain[0]",
          "x ? y : 2"}},
        {'P', {"cells->plain[0]", "cells->plain[1]", "cells->count"}},
        {'A', {"cells->atomic[0]", "cells->atomic[1]"}},
        {'S',
         {"$P = $V;\n", "$P = $V;\n", "$P += $V;\n", "$P++;\n", "STORE($A, $V);\n",
          "__atomic_store_n(&$A, $V, __ATOMIC_RELEASE);\n", "__sync_lock_release(&$A);\n",
          "unseen($V);\n", "x = $V;\n", "if (x > 2) {\n$S$S} else {\n$S}\n", "if (y & 1)\n$S",
          "for (int i = 0; i < y; i++) {\n$S$S}\n"}},
        {0},
    };
    generate(rules, "void NUMBERED(step)(struct cells *cells, long x, long y)\n{\n$S$S$S$S}\n", 25);
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        struct image *image = compile(compilers[i], "stores.c");
        size_t count, stores[2] = {0}, plain = 0;
        const struct function *functions = image_functions(image, &count);
        for (const struct function *function = functions; function < functions + count;
             function++) {
            struct listing code = code_of(image, function);
            listing_for_each (store, &code) {
                if (!store.writes || store.extent.base == RW_SP || store.extent.base == RW_IP)
                    continue;
                bool is_atomic = store.extent.displacement >= ATOMIC_OFFSET;
                bool seems_plain = judge_at(image, &store, NULL).atomicity == ATOMICITY_PLAIN;
                if (is_atomic && seems_plain)
                    fail_msg("%s: the store at %" PRIx64 " seems plain", compilers[i],
                             store.address);
                stores[is_atomic]++;
                plain += seems_plain;
            }
        }
        print_message("%s: %zu atomic stores, and %zu of %zu plain\n", compilers[i], stores[1],
                      plain, stores[0]);
        assert_true(stores[1] > 20 && plain > stores[0] / 2);
        image_close(image);
    }
}

static void no_moved_load_is_the_sources(void **state)
{
    (void)state;
    static const struct rule rules[] = {
        {'G', {"no", "x", "object->no", "(x | y)", "(x > 3)", "nos[y & 3]"}},
        {'H', {"global.hidden", "object->hidden", "OBJECT.hidden"}},
        {'V', {"1", "y", "sum", "object->open", "global.open", "other.hidden", "others->hidden"}},
        {'S',
         {"if ($G)\nsum += $H;\n",
          "if ($G)\nsum = $H;\nelse\nsum = $V;\n",
          "sum += $G ? $H : $V;\n",
          "if ($G && $H)\nsum++;\n",
          "if ($G && $H == 3)\noutside(1);\n",
          "sum += !$G || $H > 2;\n",
          "outside($G ? $H : $V);\n",
          "if ($G)\noutside($H);\nelse\noutside($V);\n",
          "if ($G)\nreturn $H;\n",
          "if (!$G)\nreturn $V;\nsum += $H;\n",
          "if ($G)\nresult = $H;\nelse\nresult = 0;\n",
          "if ($G)\nsum += get(&global);\n",
          "if ($G)\nsum = get(object);\n",
          "sum += $V;\n",
          "sum += $V + ($G ? $H : $V);\n",
          "NUMBERED(pass)($G, AT $H);\n",
          "if ($G ? $H : $V)\noutside(1);\n",
          "result += $G ? $H : 0;\n",
          "if ($G && $H && $V)\nresult = 1;\n",
          "if ($G)\nif ($H > 1)\noutside(2);\n",
          "outside($V);\n",
          "for (int i = 0; i < 9 + y; i++) {\nif (nos[i])\nsum += $H * i;\n}\n",
          "for (int i = 0; i < 9 + y; i++) {\n$S}\n",
          "{\n$S$S}\n"}},
        {0},
    };
    generate(
        rules,
        "PASS(NUMBERED(pass))\n"
        "static long NUMBERED(inner)(struct object *object, long x, long y)\n{\nlong sum = "
        "0;\n$S$Sreturn sum;\n}\n"
        "STEP(NUMBERED(step))(PARAMETER, long x, long y)\n{\nBEGIN;\n$S"
        "sum += NUMBERED(inner)(object, x, y);\nreturn sum + NUMBERED(inner)(object, y, x);\n}\n",
        60);
    for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
        struct image *image = compile(compilers[i], "loads.c");
        FILE *moved = popen("$OUT/program | sort -u", "r");
        size_t count = 0;
        for (char line[32]; fgets(line, sizeof(line), moved); count++) {
            uint64_t address = strtoull(line, NULL, 16);
            struct listing code = code_of(image, image_function_at(image, address));
            struct instruction load = {0};
            assert_true(listing_decode(&code, address, &load));
            if (judge_at(image, &load, "hidden").origin == ORIGIN_SOURCE)
                fail_msg("%s: the load at %" PRIx64 " seems the source's", compilers[i], address);
        }
        assert_int_equal(pclose(moved), 0);
        print_message("%s: %zu moved loads\n", compilers[i], count);
        assert_true(count > 0 || strstr(compilers[i], "-Os"));
        image_close(image);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_atomic_store_is_plain),
        cmocka_unit_test(no_moved_load_is_the_sources),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
