/* A car's motion under its brakes. While they are off, it goes at the speed of its driver. */
#include "braking.h"

static void evaluate(Variables *v) {
    double target = v->demand < v->grip ? v->demand : v->grip;
    bool works = target > 0 || v->pressure > 0.1;
    v->der_pressure = (target - v->pressure) / v->lag;
    v->deceleration = v->pressure > 0.1 ? v->pressure : 0;
    v->speed = v->rolling > 0 ? v->rolling : 0;
    v->der_rolling = works ? -v->pressure : (v->driven_speed - v->rolling) / 0.002;
}

const Behaviour behaviour = {.substep = 1e-3, .evaluate = evaluate};
