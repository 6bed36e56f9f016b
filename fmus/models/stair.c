/* Counts time events. Each takes two rounds of the event iteration to reach the output. */
#include "stair.h"

static void initialise(Variables *v) { v->origin = v->time; }

static void evaluate(Variables *v) {}

static double next_time(const Variables *v) { return v->origin + (v->counted + 1) * v->period; }

static void update(Variables *v, Event *event) {
    v->count = v->counted;
    event->again = v->time >= next_time(v) - INSTANT;
    v->counted += event->again;
    event->next_time = next_time(v);
    event->terminate = v->count >= v->last;
}

const Behaviour behaviour = {.initialise = initialise, .evaluate = evaluate, .update = update};
