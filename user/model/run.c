#include "model/run.h"

void run_free(struct run *run)
{
    races_free(&run->races);
    spots_free(&run->spots);
    vec_free(&run->suppressed_ids);
}
