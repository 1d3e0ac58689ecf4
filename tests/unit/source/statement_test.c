#include "base/util.h"
#include "source/statement.h"
#include "unit/unit.h"

static enum name_kind look_up(void *context, const struct token *name)
{
    (void)context;
    if (token_is(name, "flag"))
        return NAME_ATOMIC;
    return token_is(name, "f x y p hits proxy unlock") ? NAME_ORDINARY : NAME_UNDECLARED;
}

static bool is_builtin(void *context, struct token_run statement)
{
    (void)context;
    return !token_is(statement.first, "proxy");
}

/* The line table points at what follows the '@', and puts the effect at what follows a '`'. */
static struct statement_finding examine(const char *body, struct statement_query query)
{
    AUTO_FREE char *source = xasprintf("void f(void)\n{\n%s\n}\n", body);
    uint32_t line = 1, column = 1;
    for (char *at = source; *at; at++) {
        if (*at == '@') {
            query.line = line;
            query.column = column;
        } else if (*at == '`') {
            query.effect_line = line;
            query.effect_column = column;
        }
        if (*at == '@' || *at == '`')
            memmove(at, at + 1, strlen(at));
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    query.source = source;
    query.look_up = look_up;
    query.is_builtin = is_builtin;
    return statement_examine(&query);
}

static enum source_evidence judge_read(const char *body)
{
    return examine(body, (struct statement_query){.variable = "p->hits"}).evidence;
}

static enum source_evidence judge(const char *body, bool is_rust)
{
    return examine(body, (struct statement_query){.is_rust = is_rust, .is_write = true}).evidence;
}

static void expect(enum source_evidence expected, const char *body)
{
    if (judge(body, false) != expected)
        fail_msg("%d, not %d: %s", judge(body, false), expected, body);
}

static void accepts_ordinary_assignments(void **state)
{
    (void)state;
    expect(SOURCE_PLAIN, "x@++;");
    expect(SOURCE_PLAIN, "if (x > (y)) p[y]->hits @<<= sizeof(int);");
    expect(SOURCE_PLAIN, "*(volatile int *)p\r\n  @= 1'000;");
    expect(SOURCE_PLAIN, "/* STORE(x); */ p @= \"atomic_store(x); \\\" }\"; // STORE(y);");
    expect(SOURCE_PLAIN, "unlock(p);\nx @= '\"';\nreturn;");
    expect(SOURCE_PLAIN, "STORE(y);\nx @= 1; flag.store(1);");
    expect(SOURCE_PLAIN, "x @|= LIMIT;");
    expect(SOURCE_PLAIN, "x @= (size_t)unlock(p) + atomic_load(&flag);");
    expect(SOURCE_PLAIN, "case FIRST: p[INDEX(y)].hits @= 0;");
    expect(SOURCE_PLAIN, "if (@++p->hits == LIMIT) {}");
    expect(SOURCE_PLAIN, "#pragma omp parallel for\nfor (y = 0; y < 9; y++)\n    x @+= p[y];");
    expect(SOURCE_PLAIN, "#ifdef COUNT\nx @+= 1;\n#endif");
}

static void a_read_is_plain_only_in_a_statement_that_names_it(void **state)
{
    (void)state;
    static const char *const plain[] = {
        "return p->@hits;",
        "if (p->@hits & 1)\n    x = 1;",
        "x = y[@p->hits] + 1;",
    };
    static const char *const doubted[] = {
        "if (@x)\n    y = p->hits;",
        "x = @LOAD(p->hits);",
        "x = @__atomic_load_n(&p->hits, 0);",
        "x = __atomic_load_n(&p->hits, 0);\ny = @x + p->hits;",
        "y = @x + p->hits;\nx = LOAD(p->hits);",
        "x = @&p->hits;",
        "x = @y + sizeof p->hits;",
        "x = @flag + p->hits;",
        "WRAP(y = 0;\ny = 1;\nx = @p->hits;\ny = 2;\ny = 3);",
        "#pragma omp atomic read\nx = @p->hits;",
    };
    for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
        assert_int_equal(judge_read(plain[i]), SOURCE_PLAIN);
    assert_int_equal(judge_read("if (y)\n x = p->@hits;\nelse\n x = f(p);"), SOURCE_MERGEABLE);
    for (size_t i = 0; i < ARRAY_SIZE(doubted); i++) {
        if (judge_read(doubted[i]) >= SOURCE_PLAIN)
            fail_msg("plain: %s", doubted[i]);
    }
}

static void a_read_is_unconditional_only_if_nothing_can_guard_it(void **state)
{
    (void)state;
    static const char *const unconditional[] = {
        "return @hits;",
        "unlock(p);\nx = y * @hits + LIMIT;",
        "if (@hits > 3)\n    return;",
    };
    static const char *const guarded[] = {
        "if (y)\n    x = @hits;",
        "if (y) {\n    x = @hits;\n}",
        "if (y)\n    return;\nx = @hits;",
        "x = y && @hits;",
        "x = y ? @hits : 0;",
        "RETURN_UNLESS(y);\nx = @hits;",
        "RETURN_UNLESS_LOCKED;\nx = @hits;",
        "x = IF_LOCKED(@hits);",
        "@hits = x;",
        "return p->hits + (y ? x->@hits : 0);",
        "x = p->@hits;\nreturn y ? x->hits : 0;",
        "@unlock(y, hits);",
        "int &@x = hits;",
        "for (; y; x += @hits)\n    ;",
    };
    struct statement_query query = {.variable = "hits", .function_line = 1};
    for (size_t i = 0; i < ARRAY_SIZE(unconditional); i++)
        assert_true(examine(unconditional[i], query).is_read_on_entry);
    for (size_t i = 0; i < ARRAY_SIZE(guarded); i++) {
        if (examine(guarded[i], query).is_read_on_entry)
            fail_msg("unconditional: %s", guarded[i]);
    }
    query.function_line = 0; /* its caller may have a guard */
    assert_false(examine(unconditional[0], query).is_read_on_entry);

    assert_true(examine("if (y)\n    `unlock(x + @hits);", query).has_effect);
    assert_false(examine("if (y)\n    `unlock(x + @hits);", query).is_conditional);
    assert_true(examine("`unlock(y ? @hits : 0);", query).is_conditional);
    assert_false(examine("`unlock(p); if (y) x = @hits;", query).has_effect);
}

static void doubts_what_may_make_an_assignment_atomic(void **state)
{
    (void)state;
    expect(SOURCE_PREFIXED, "#pragma omp atomic write\nx @= 1;");
    expect(SOURCE_PREFIXED, "_Pragma(\"omp atomic write\")\nx @= 1;");
    expect(SOURCE_PREFIXED, "ATOMICALLY x @= 1;");
    expect(SOURCE_PREFIXED, "ATOMICALLY\n*p @= 1;");
    expect(SOURCE_PREFIXED, "case 1: OMP(atomic) @++x;");
    expect(SOURCE_PREFIXED, "RAISE; x@++;");
    expect(SOURCE_UNKNOWN, "WRAP(y = 0;\ny = 1;\nx @= 1;\ny = 2;\ny = 3);");
    expect(SOURCE_UNTYPED, "proxy @= 1;");
    expect(SOURCE_ASSEMBLY, "@__asm__ volatile(\"incl %0\" : \"+m\"(x));");
}

static void names_the_macro_that_a_write_comes_out_of(void **state)
{
    (void)state;
    struct statement_query query = {.is_write = true};
    assert_string_equal(examine("x = @COUNT(y);", query).macro, "COUNT");
    assert_null(examine("@unlock(y);", query).macro);
}

static void doubts_a_position_that_is_not_on_an_assignment(void **state)
{
    (void)state;
    expect(SOURCE_UNKNOWN, "@x = 1;");
    expect(SOURCE_UNKNOWN, "x @== 1;");
    expect(SOURCE_UNKNOWN, "x +@= 1;");
    expect(SOURCE_UNKNOWN, "/*\nx @= 1;\n*/");
    expect(SOURCE_UNKNOWN, "// continued \\\nx @= 1;");
    expect(SOURCE_UNKNOWN, "p = R\"a(\n)\";\nx @= 1;\n)a\";");
    expect(SOURCE_UNKNOWN, "#define SET \\\nx @= 1;");
    expect(SOURCE_UNKNOWN, "#line 7\ny = 1;\ny = 2;\nx @= 1;");
}

static void recognises_atomic_calls(void **state)
{
    (void)state;
    expect(SOURCE_ATOMIC, "@__sync_lock_release(&x);");
    expect(SOURCE_ATOMIC, "__atomic_store_n(&x,\n@y, 0);");
    expect(SOURCE_ATOMIC, "@atomicSet(x, 1);");
    expect(SOURCE_UNKNOWN, "@nonatomic_set(x, 1);");
}

static void sees_an_atomic_behind_a_macro_of_the_same_file(void **state)
{
    (void)state;
    expect(SOURCE_ATOMIC, "#define SET(v) \\\n __atomic_store_n(&v, 1, 0)\n@SET(x);");
    expect(SOURCE_UNKNOWN, "#define SET(v) __atomic_store_n(&v, 1, 0)\n@RESET(x);");
    expect(SOURCE_UNKNOWN, "#define SET(v) v = not_atomic\n@SET(x);");
    expect(SOURCE_UNKNOWN, "#if A\n#define SET(v) atomic_store(&v, 1)\n#else\n"
                           "#define SET(v) v = 1\n#endif\n@SET(x);");
    expect(SOURCE_ATOMIC, "#if A\n#define SET(v) atomic_store(&v, 1)\n#else\n"
                          "#define SET(v) __sync_lock_release(&v)\n#endif\n@SET(x);");
    expect(SOURCE_UNKNOWN, "#define ATOMIC_SET(v) v = 1\n@ATOMIC_SET(x);");
}

static void reads_rust(void **state)
{
    (void)state;
    assert_int_equal(judge("unsafe { @(*p).hits += 1 }", true), SOURCE_PLAIN);
    assert_int_equal(judge("@*p = publish!(1);", true), SOURCE_PLAIN);
    assert_int_equal(judge("*p = @publish!(1);", true), SOURCE_UNKNOWN);
    assert_int_equal(judge("@let x = y;", true), SOURCE_UNKNOWN);
    assert_int_equal(judge("r#\"\";\n@x = 1;\n\"#;", true), SOURCE_UNKNOWN);
}

static void never_accepts_a_macro_in_any_surroundings(void **state)
{
    (void)state;
    const char *pieces[] = {"x",    "=", ";",    "{",  "}",  "(", ")",   "\n", "\\",
                            "\"",   "'", "/*",   "*/", "//", "#", "R\"", "r#", "if",
                            "else", " ", "\xff", "1",  "++", "!", "[",   "]",  "define"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char body[256], *end = body;
        for (int i = 0; i < 16; i++)
            end = stpcpy(end, i == 8 ? " x = @HIDE(y);"
                                     : pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
        assert_int_not_equal(judge(body, round % 2), SOURCE_PLAIN);
        assert_true(judge_read(body) < SOURCE_PLAIN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_ordinary_assignments),
        cmocka_unit_test(a_read_is_plain_only_in_a_statement_that_names_it),
        cmocka_unit_test(a_read_is_unconditional_only_if_nothing_can_guard_it),
        cmocka_unit_test(doubts_what_may_make_an_assignment_atomic),
        cmocka_unit_test(names_the_macro_that_a_write_comes_out_of),
        cmocka_unit_test(doubts_a_position_that_is_not_on_an_assignment),
        cmocka_unit_test(recognises_atomic_calls),
        cmocka_unit_test(sees_an_atomic_behind_a_macro_of_the_same_file),
        cmocka_unit_test(reads_rust),
        cmocka_unit_test(never_accepts_a_macro_in_any_surroundings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
