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

/* The line table points at what follows the '@'. */
static enum source_evidence judge_access(const char *body, bool is_rust, const char *read)
{
    AUTO_FREE char *source = xasprintf("void f(void)\n{\n%s\n}\n", body);
    struct statement_query query = {source, 1,       1,          is_rust, false,
                                    !read,  look_up, is_builtin, NULL,    read};
    char *mark = source;
    for (; *mark != '@'; mark++) {
        query.line += *mark == '\n';
        query.column = *mark == '\n' ? 1 : query.column + 1;
    }
    memmove(mark, mark + 1, strlen(mark));
    return statement_evidence(&query);
}

static enum source_evidence judge(const char *body, bool is_rust)
{
    return judge_access(body, is_rust, NULL);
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
    expect(SOURCE_PLAIN, "STORE(y);\ny = 2;\nx @= 1;\ny = 3;\nSTORE(y);");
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
        assert_int_equal(judge_access(plain[i], false, "p->hits"), SOURCE_PLAIN);
    assert_int_equal(judge_access("if (y)\n x = p->@hits;\nelse\n x = f(p);", false, "p->hits"),
                     SOURCE_MERGEABLE);
    for (size_t i = 0; i < ARRAY_SIZE(doubted); i++) {
        if (judge_access(doubted[i], false, "p->hits") >= SOURCE_PLAIN)
            fail_msg("plain: %s", doubted[i]);
    }
}

static void doubts_what_may_be_a_macro(void **state)
{
    (void)state;
    expect(SOURCE_UNKNOWN, "x @= LIMIT;");
    expect(SOURCE_UNKNOWN, "x @= 1 +\n\n\n  secret;");
    expect(SOURCE_UNKNOWN, "x @= unlock(p);");
    expect(SOURCE_UNKNOWN, "ATOMICALLY x @= 1;");
    expect(SOURCE_UNKNOWN, "WRAP(y = 0;\ny = 1;\nx @= 1;\ny = 2;\ny = 3);");
    expect(SOURCE_UNKNOWN, "#define y (STORE(x), 1)\nx = 0;\nx = 0;\nx @= y;");
    expect(SOURCE_UNKNOWN, "x @= y\\\ny;");
    expect(SOURCE_UNKNOWN, "flag @= 1;");
    expect(SOURCE_UNTYPED, "proxy @= 1;");
    expect(SOURCE_ASSEMBLY, "@__asm__ volatile(\"incl %0\" : \"+m\"(x));");
    expect(SOURCE_UNKNOWN, "x @= atomic_load(&flag);");
}

static void doubts_a_store_beside_a_possible_atomic(void **state)
{
    (void)state;
    expect(SOURCE_UNKNOWN, "x @= 1;\n\n/* why */\nSTORE(y);");
    expect(SOURCE_UNKNOWN, "RAISE;\nx @= 1;");
    expect(SOURCE_UNKNOWN, "x @= 1; y = 2; flag.store(1);");
    expect(SOURCE_UNKNOWN, "if (y) {\nx @= 1;\n} else {\n__atomic_store_n(&x,\n1, 0);\n}");
    expect(SOURCE_UNKNOWN, "_Pragma(\"omp atomic write\")\nx @= 1;");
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
    assert_int_equal(judge("@*p = publish!(1);", true), SOURCE_UNKNOWN);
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
            end = stpcpy(end, i == 8 ? " x @= HIDE(y);"
                                     : pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
        assert_int_not_equal(judge(body, round % 2), SOURCE_PLAIN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_ordinary_assignments),
        cmocka_unit_test(a_read_is_plain_only_in_a_statement_that_names_it),
        cmocka_unit_test(doubts_what_may_be_a_macro),
        cmocka_unit_test(doubts_a_store_beside_a_possible_atomic),
        cmocka_unit_test(doubts_a_position_that_is_not_on_an_assignment),
        cmocka_unit_test(recognises_atomic_calls),
        cmocka_unit_test(sees_an_atomic_behind_a_macro_of_the_same_file),
        cmocka_unit_test(reads_rust),
        cmocka_unit_test(never_accepts_a_macro_in_any_surroundings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
