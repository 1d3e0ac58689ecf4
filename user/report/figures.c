#include "report/figures.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/util.h"
#include "model/digest.h"

size_t count_races(const race_vec *parts, enum verdict verdict)
{
    race_vec races = races_outline(parts);
    size_t count = 0;
    vec_for_each (race, &races)
        count += race->verdict == verdict;
    races_free(&races);
    return count;
}

double cost_share(const struct stats *stats)
{
    uint64_t base = MAX(stats->target_cpu_ns, stats->elapsed_ns);
    return base ? (double)stats_cost_ns(stats) / (double)base : 0;
}

__attribute__((format(printf, 1, 2))) static struct figure figure_of(const char *format, ...)
{
    struct figure figure;
    va_list args;
    va_start(args, format);
    vsnprintf(figure.text, sizeof(figure.text), format, args);
    va_end(args);
    return figure;
}

struct figure figure_duration(uint64_t ns)
{
    uint64_t seconds = ns / SECOND, minutes = seconds / 60, hours = minutes / 60;
    if (hours)
        return figure_of("%" PRIu64 "h%02" PRIu64 "m", hours, minutes % 60);
    if (minutes)
        return figure_of("%" PRIu64 "m%02" PRIu64 "s", minutes, seconds % 60);

    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double value = ns;
    /* At three digits, 999.5 would round to 1e+03. */
    while (value >= 999.5 && unit + 1 < ARRAY_SIZE(units)) {
        value /= 1000;
        unit++;
    }
    return figure_of("%.3g%s", value, ns ? units[unit] : "s");
}

struct figure figure_percent(double share)
{
    double percent = share * 100;
    return percent < 100 ? figure_of("%.3g%%", percent) : figure_of("%.0f%%", percent);
}

struct figure figure_count(uint64_t count, const char *noun)
{
    const char *plural = ends_with(noun, "s") ? "es" : "s";
    return figure_of("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : plural);
}

struct figure figure_time(int64_t unix_ns)
{
    struct figure figure;
    time_t seconds = unix_ns / SECOND;
    struct tm utc;
    strftime(figure.text, sizeof(figure.text), "%FT%TZ", gmtime_r(&seconds, &utc));
    return figure;
}

struct figure figure_rate(double per_second)
{
    static const char *const units[] = {"", "k", "M", "G"};
    size_t unit = 0;
    for (; per_second >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
        per_second /= 1000;
    return figure_of(per_second < 9.95 ? "%.2g%s" : "%.0f%s", per_second, units[unit]);
}
