/* A ball that bounces until it is too slow, and then asks to terminate. */
#include "ball.h"

#include <float.h>

static void evaluate(Variables *v) {
    v->der_height = v->speed;
    v->der_speed = -v->gravity;
    v->clearance = v->height;
}

static void update(Variables *v, Event *event) {
    if (v->height > 0 || v->speed >= 0) return;
    /* Just above the floor, so that leaving it is no second crossing. */
    v->height = DBL_MIN;
    v->speed *= -v->restitution;
    v->bounces++;
    event->states_changed = true;
    event->terminate = v->speed < v->rest_speed;
    if (event->terminate) v->speed = 0;
}

const Behaviour behaviour = {.substep = 1e-3, .evaluate = evaluate, .update = update};
