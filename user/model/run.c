#include "model/run.h"

void run_free(struct run *run)
{
    races_free(&run->races);
    shared_variables_free(&run->variables);
    vec_free(&run->suppressed_ids);
}
