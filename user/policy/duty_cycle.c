#include "policy/duty_cycle.h"

#include "base/util.h"
#include "policy/tunables.h"

int64_t duty_cycle_advance(struct duty_cycle *duty, const struct duty_cycle_terms *terms,
                           int64_t elapsed_ns)
{
    bool is_dear = terms->cost > terms->income;
    int64_t spell_ns =
        is_dear ? terms->ending_ns + (int64_t)((terms->cost - terms->income) * SHORTEST_SPELL) : 0;
    /* While it is cheap it lays by for an ending too, so that a moment's peak does not force one.
     */
    int64_t wanted_ns = MAX(spell_ns, 2 * terms->ending_ns);
    if (duty->on)
        duty->saved_ns -= (int64_t)(terms->cost * (double)elapsed_ns);
    int64_t taken_ns =
        CLAMP(wanted_ns - duty->saved_ns, 0, (int64_t)(terms->income * (double)elapsed_ns));
    duty->saved_ns += taken_ns;

    if (!duty->on) {
        duty->on = duty->saved_ns >= spell_ns;
    } else if (is_dear && duty->saved_ns < terms->ending_ns) {
        duty->on = false;
        duty->saved_ns -= terms->ending_ns;
    }
    return taken_ns;
}
