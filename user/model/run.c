#include "model/run.h"

void run_free(struct run *run)
{
    races_free(&run->races);
    shared_variables_free(&run->variables);
    vec_free(&run->rechecks);
    vec_for_each (log, &run->site_logs)
        site_log_free(log);
    vec_free(&run->site_logs);
    vec_free(&run->suppressed_ids);
}
