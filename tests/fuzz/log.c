/* The reader of race detectors' reports. */
#include "fuzz/fuzz.h"
#include "recording/sanitizer_log.h"

static void check_access(const struct access *access)
{
    assert(access->stack.count <= STACK_MAX_FRAMES);
    touch(access->variable);
    vec_for_each (frame, &access->stack) {
        touch(frame->function);
        touch(frame->file);
        touch(frame->module);
        touch(frame->build_id);
    }
}

void fuzz(const uint8_t *data, size_t size)
{
    AUTO_FCLOSE FILE *file = fdopen(fuzz_file(data, size), "r");
    struct sanitizer_log log;
    if (!succeeded(sanitizer_log_read(file, "log", &log)))
        return;
    assert(log.races.count > 0 && log.races.count <= SANITIZER_LOG_MAX_RACES);
    vec_for_each (race, &log.races) {
        assert(race->accesses[0].stack.count || race->accesses[1].stack.count);
        check_access(&race->accesses[0]);
        check_access(&race->accesses[1]);
    }
    races_free(&log.races);
}
