/* Counts the ticks of its clocks, and objects to one that comes at the wrong time or not at all. */
#include "clocks.h"

static void initialise(Variables *v) { v->origin = v->time; }

static void enter_event(Variables *v) { v->alarm = !v->rung && v->time >= v->alarm_time - INSTANT; }

static void evaluate(Variables *v) {
    v->ticks = v->past_ticks + v->periodic;
    v->sum = v->past_sum + (v->periodic ? v->sample : 0);
    v->triggers = v->past_triggers + v->trigger;
    v->third = v->periodic && v->ticks % 3 == 0;
    v->thirds = v->ticks / 3;
    if (v->countdown) v->expired_at = v->time;
    if (v->alarm) v->rang_at = v->time;
}

static void update(Variables *v, Event *event) {
    v->past_ticks = v->ticks;
    v->past_sum = v->sum;
    v->past_triggers = v->triggers;
    v->total += v->periodic + v->trigger + v->countdown;
    v->rung |= v->alarm;
    v->counting = v->trigger || (v->counting && !v->countdown);
    if (v->trigger) {
        v->due = v->time + v->delay;
        v->announced = false;
    }
    if (!v->rung) event->next_time = v->alarm_time;
}

static const char *objection(const Variables *v) {
    double next_tick = v->origin + v->past_ticks * PERIODIC_INTERVAL;
    if (v->time > next_tick + INSTANT) return "a tick of the periodic clock was missed";
    if (v->periodic && v->time < next_tick - INSTANT) return "the periodic clock is not due";
    if (v->counting && v->time > v->due + INSTANT) return "the end of the countdown was missed";
    if (v->countdown && (!v->counting || v->time < v->due - INSTANT)) return "the countdown is not due";
    return NULL;
}

static Qualifier interval(Variables *v, const bool *clock, double *seconds) {
    if (clock == &v->periodic) *seconds = PERIODIC_INTERVAL;
    if (clock != &v->countdown) return INTERVAL_UNCHANGED;
    if (!v->counting) return INTERVAL_UNKNOWN;
    *seconds = v->delay;
    if (v->announced) return INTERVAL_UNCHANGED;
    v->announced = true;
    return INTERVAL_CHANGED;
}

const Behaviour behaviour = {
    .initialise = initialise, .evaluate = evaluate, .enter_event = enter_event, .update = update,
    .objection = objection, .interval = interval,
};
