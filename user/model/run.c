#include "model/run.h"

void run_free(struct run *run)
{
    races_free(&run->races);
    vec_free(&run->suppressed_ids);
}
