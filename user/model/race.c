#include "model/race.h"

const char *access_kind_name(enum access_kind kind)
{
    return kind == ACCESS_WRITE ? "write" : "read";
}

const char *verdict_name(enum verdict verdict)
{
    return verdict == VERDICT_CONFIRMED ? "confirmed" : "possible";
}

void access_free(struct access *access)
{
    vec_free(&access->stack);
    vec_free(&access->created_at);
}

void race_free(struct race *race)
{
    access_free(&race->accesses[0]);
    access_free(&race->accesses[1]);
    vec_free(&race->sightings);
}

void races_free(race_vec *races)
{
    vec_for_each (race, races)
        race_free(race);
    vec_free(races);
}
