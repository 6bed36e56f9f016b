/* The sprung mass of a quarter car. */
#include "chassis.h"

static void evaluate(Variables *v) {
    v->der_position = v->speed;
    v->der_speed = v->force / v->mass;
}

const Behaviour behaviour = {.substep = 1e-3, .evaluate = evaluate};
