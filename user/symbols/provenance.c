/* What a file gives away of FIPS modules inside it. */
#include "base/util.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"

/*
 * Parts of names, since these libraries are often built with a prefix. Go's own FIPS module is not
 * here: it is in every binary since Go 1.24, and checks itself only on request and only at start.
 */
static const char *const self_check_names[] = {
    "BORINGSSL_bcm_text_",      /* BoringSSL and AWS-LC */
    "BORINGSSL_integrity_test", /* the same, exported */
    "_goboringcrypto_",         /* Go with BoringCrypto */
    "FIPS_incore_fingerprint",  /* OpenSSL's FIPS Object Module */
    "FIPS_text_start",
    "wolfCrypt_FIPS_first",
    "wolfCrypt_GetCoreHash_fips",
    "SymCryptModuleVerifyIntegrity",
};

/* What stripping leaves. */
static const char *const self_check_messages[] = {
    "FIPS integrity test", /* BoringSSL and AWS-LC */
    "OpenSSL FIPS Provider",
};

static bool names_self_check(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(self_check_names); i++)
        if (strstr(name, self_check_names[i]))
            return true;
    return false;
}

static bool has_self_check_message(const struct elf_file *file)
{
    const struct section *constants = elf_file_section(file, ".rodata");
    for (size_t i = 0; constants && i < ARRAY_SIZE(self_check_messages); i++)
        if (memmem(constants->bytes, constants->header.sh_size, self_check_messages[i],
                   strlen(self_check_messages[i])))
            return true;
    return false;
}

bool image_checks_itself(const struct image *image)
{
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(&image->file, &at, &symbol);)
        if (symbol.is_defined && names_self_check(symbol.name))
            return true;
    if (!image->go)
        return has_self_check_message(&image->file);

    /* Go's function names survive stripping, and its constants may speak of FIPS in any build. */
    vec_for_each (function, &image->functions)
        if (function->is_go && function->name && names_self_check(function->name))
            return true;
    return false;
}
