/* Two threads that do little, and 4,000 functions of one store that never run: tripwires pile up.
 */
#include "target.h"

#define ONE(n)                                                       \
    static NOINLINE __attribute__((used)) void cold_##n(long *cells) \
    {                                                                \
        cells[1##n % 97] = 1##n;                                     \
    }
#define FIVE(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4)
#define TWENTY(n) FIVE(ONE, n##0) FIVE(ONE, n##1) FIVE(ONE, n##2) FIVE(ONE, n##3)
#define HUNDRED(n) TWENTY(n##0) TWENTY(n##1) TWENTY(n##2) TWENTY(n##3) TWENTY(n##4)
#define FIVE_HUNDRED(n) HUNDRED(n##0) HUNDRED(n##1) HUNDRED(n##2) HUNDRED(n##3) HUNDRED(n##4)
#define TWO_THOUSAND(n) FIVE_HUNDRED(n##0) FIVE_HUNDRED(n##1) FIVE_HUNDRED(n##2) FIVE_HUNDRED(n##3)

TWO_THOUSAND(0)
TWO_THOUSAND(1)

static void *idle(void *unused)
{
    while (running())
        pause_about(MILLISECOND);
    return unused;
}

int main(void)
{
    target_init();
    run_pair(idle, 0);
    return 0;
}
