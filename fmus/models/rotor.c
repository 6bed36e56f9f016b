/* A shaft whose angle is wrapped by a step event, so only `travelled` is the same under every solver. */
#include "rotor.h"

static const double TURN = 6.283185307179586;

static void evaluate(Variables *v) {
    v->der_angle = v->speed;
    v->travelled = v->angle + TURN * v->turns;
}

static bool has_turned(const Variables *v) { return v->angle >= TURN; }

static void update(Variables *v, Event *event) {
    for (; has_turned(v); v->turns++) {
        v->angle -= TURN;
        event->states_changed = true;
    }
}

const Behaviour behaviour = {.substep = 1e-3, .evaluate = evaluate, .update = update, .needs_step_event = has_turned};
