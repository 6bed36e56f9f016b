/* The wheel, tyre and suspension of a quarter car. */
#include "wheel.h"

static void evaluate(Variables *v) {
    double spring = v->stiffness * (v->position - v->chassis_position);
    v->force = spring + v->damping * (v->speed - v->chassis_speed) + v->actuator;
    v->der_position = v->speed;
    v->der_speed = (v->tyre_stiffness * (v->road - v->position) - v->force) / v->mass;
}

const Behaviour behaviour = {.substep = 2e-4, .evaluate = evaluate};
