/* A first-order lag, which can start at its input. */
#include "lag.h"

static void initialise(Variables *v) { v->y = v->steady ? v->u : v->initial; }

static void evaluate(Variables *v) {
    v->gap = v->u - v->y;
    v->der_y = v->gap / v->time_constant;
}

const Behaviour behaviour = {.substep = 1e-3, .initialise = initialise, .evaluate = evaluate};
