/* Initialisation, events, and Model Exchange's continuous time. */
#include "instance.h"

#include <math.h>

void evaluate(Instance *m) {
    Mode mode = m->state->mode;
    if (mode == INITIALIZATION && behaviour.initialise) behaviour.initialise(variables(m));
    if (mode != INSTANTIATED) behaviour.evaluate(variables(m));
}

void set_experiment(Instance *m, double start, bool has_stop, double stop) {
    State *state = m->state;
    *now(m) = state->earliest_time = state->completed_time = start;
    state->stop_time = has_stop ? stop : INFINITY;
    state->experiment_set = true;
}

Status exit_initialization(Instance *m) {
    evaluate(m);
    Status status = behaviour.before ? behaviour.before(m, variables(m), 0) : OK;
    if (status >= DISCARD) return status;
    say(m, OK, "initialised at %g s", *now(m));
    enter_event_mode(m);
    if (m->co_simulation && !m->event_mode_used) {
        while (m->state->update_needed) update_discrete_states(m);
        m->state->mode = STEP;
    }
    return status;
}

void enter_event_mode(Instance *m) {
    State *state = m->state;
    state->mode = EVENT;
    state->update_needed = true;
    state->event_needed = state->set_since_step = false;
    state->earliest_time = state->completed_time = *now(m);
    if (behaviour.enter_event) behaviour.enter_event(variables(m));
}

Status update_discrete_states(Instance *m) {
    State *state = m->state;
    evaluate(m);
    state->event = (Event){.terminate = state->event.terminate, .next_time = INFINITY};
    if (behaviour.update) behaviour.update(variables(m), &state->event);
    for (size_t index = 0; index < declaration.count; index++)
        if (declaration.variables[index].type == CLOCK) *(bool *)value(m, index) = false;
    evaluate(m);
    state->update_needed = state->event.again;
    return OK;
}

Status leave_event_mode(Instance *m, Mode next) {
    if ((next == STEP) != m->co_simulation) return refuse(m, "it belongs to the other interface");
    if (m->state->update_needed) return refuse(m, "the discrete states still need an update");
    evaluate(m);
    m->state->mode = next;
    return OK;
}

Status hear_objection(Instance *m) {
    const char *objection = behaviour.objection ? behaviour.objection(variables(m)) : NULL;
    return objection ? refuse(m, "%s at %.9g s", objection, *now(m)) : OK;
}

Status set_time(Instance *m, double time) {
    double earliest = m->state->earliest_time;
    if (!(time >= earliest - INSTANT)) return refuse(m, "%.9g s is before %.9g s, which is final", time, earliest);
    *now(m) = time;
    return OK;
}

static Status check_count(Instance *m, size_t count, size_t expected) {
    return count == expected ? OK : refuse(m, "there are %zu values, not %zu", expected, count);
}

Status set_states(Instance *m, const double states[], size_t count) {
    TRY(check_count(m, count, m->state_count));
    for (size_t i = 0; i < count; i++) *real(m, m->states[i]) = states[i];
    return OK;
}

Status get_states(Instance *m, double states[], size_t count) {
    TRY(check_count(m, count, m->state_count));
    evaluate(m);
    for (size_t i = 0; i < count; i++) states[i] = *real(m, m->states[i]);
    return OK;
}

Status get_nominals(Instance *m, double nominals[], size_t count) {
    TRY(check_count(m, count, m->state_count));
    for (size_t i = 0; i < count; i++) nominals[i] = declaration.variables[m->states[i]].nominal;
    return OK;
}

Status get_derivatives(Instance *m, double derivatives[], size_t count) {
    TRY(check_count(m, count, m->state_count));
    Status status = behaviour.before ? behaviour.before(m, variables(m), 0) : OK;
    evaluate(m);
    for (size_t i = 0; i < count; i++) derivatives[i] = *real(m, declaration.variables[m->states[i]].derivative);
    return status;
}

Status get_indicators(Instance *m, double indicators[], size_t count) {
    TRY(check_count(m, count, m->indicator_count));
    evaluate(m);
    for (size_t i = 0; i < count; i++) indicators[i] = *real(m, m->indicators[i]);
    return OK;
}

Status complete_step(Instance *m) {
    State *state = m->state;
    double time = *now(m);
    if (state->event.terminate) return refuse(m, "the FMU has asked to terminate");
    if (state->event_needed) return refuse(m, "the last step's event was not handled");
    if (time > state->event.next_time + INSTANT) return refuse(m, "the event at %.9g s was passed", state->event.next_time);
    if (time > state->stop_time + INSTANT) return refuse(m, "%.9g s is after the stop time", time);
    state->earliest_time = state->completed_time;
    state->completed_time = time;
    evaluate(m);
    state->event_needed = behaviour.needs_step_event && behaviour.needs_step_event(variables(m));
    return hear_objection(m);
}
