/* An integrator that misbehaves once it is asked to go beyond the time `at`. */
#include "faulty.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is(const Variables *v, const char *fault) { return strcmp(v->fault.bytes, fault) == 0; }

static void evaluate(Variables *v) {
    if (is(v, "nan") && v->time > v->at + INSTANT) v->y = NAN;
    v->der_y = isnan(v->y) ? NAN : v->u;
}

static Status before(Instance *instance, Variables *v, double step) {
    if (v->time + step <= v->at + INSTANT || is(v, "none") || is(v, "nan")) return OK;
    if (is(v, "error")) return say(instance, ERROR, "the valve is stuck");
    if (is(v, "fatal")) return say(instance, FATAL, "the memory is corrupt");
    if (is(v, "discard")) return step > v->largest_step + INSTANT ? say(instance, DISCARD, "the step is too long") : OK;
    if (is(v, "warning")) return v->warnings++ ? OK : warn_about(instance, &v->y);
    if (is(v, "chatter")) {
        printf("chatter at %g s\n", v->time);
        fflush(stdout);
        return OK;
    }
    if (is(v, "crash")) {
        volatile int *volatile nowhere = NULL;
        *nowhere = 1;
    }
    if (is(v, "abort")) abort();
    if (is(v, "exit")) exit(v->exit_status);
    while (is(v, "hang")) sleep(1);
    return say(instance, ERROR, "there is no fault called %s", v->fault.bytes);
}

const Behaviour behaviour = {.substep = 1, .evaluate = evaluate, .before = before};
