/* Looks like a BoringSSL FIPS module, and keeps hashing its own text: a probe there is fatal. */
#include "target.h"

extern const unsigned char BORINGSSL_bcm_text_start[], BORINGSSL_bcm_text_end[], pristine_text[];

void bcm_absorb(uint64_t state[2], uint64_t input);

static uint64_t digest(const volatile unsigned char *bytes, size_t size)
{
    static uint64_t state[2];
    state[0] = state[1] = 0;
    for (size_t i = 0; i < size; i++)
        bcm_absorb(state, bytes[i]);
    return state[0] << 32 | state[1];
}

int main(void)
{
    size_t size = (uintptr_t)BORINGSSL_bcm_text_end - (uintptr_t)BORINGSSL_bcm_text_start;
    uint64_t expected = digest(pristine_text, size);
    target_init();
    announce_ready();
    for (; running(); pause_about(5 * MILLISECOND))
        require(digest(BORINGSSL_bcm_text_start, size) == expected, "the integrity test failed");
    return 0;
}
