/* An integrator that allows one instance in a process, and counts in static memory how many there have been. */
#include "single.h"

static int32_t instances;

static Status create(Instance *instance, Variables *v) {
    instances++;
    return OK;
}

static void evaluate(Variables *v) {
    v->der_y = v->u;
    v->instances = instances;
}

const Behaviour behaviour = {.substep = 1, .create = create, .evaluate = evaluate};
