/* A communication step: classic Runge-Kutta in small steps, which end at events. */
#include "instance.h"

#include <math.h>

/* Where an integrator step starts. */
typedef struct {
    double time, values[MAX_VARIABLES];
} Origin;

/* Calls the FMI 3 importer back, and returns the time at which it wants the step to end. */
static double call_back(Instance *m, bool finished) {
    if (!m->intermediate_update || !m->has_intermediate_update || m->state->mode != STEP) return INFINITY;
    const char *call = m->call;
    bool return_early = false, can_return = finished && m->early_return_allowed;
    double return_time = *now(m);
    m->may_set = !finished;
    m->may_get = finished;
    m->state->mode = INTERMEDIATE_UPDATE;
    m->intermediate_update(m->environment, *now(m), m->may_set, m->may_get, finished, can_return, &return_early,
                           &return_time);
    if (m->state->mode == INTERMEDIATE_UPDATE) m->state->mode = STEP;
    m->call = call;
    return return_early && can_return ? return_time : INFINITY;
}

/* Moves the time and the inputs. */
static void move_to(Instance *m, const Origin *origin, double elapsed) {
    *now(m) = origin->time + elapsed;
    for (size_t index = 0; index < declaration.count; index++)
        if (m->state->slopes[index] != 0) *real(m, index) = origin->values[index] + m->state->slopes[index] * elapsed;
    call_back(m, false);
}

static void integrate(Instance *m, const Origin *origin, double step) {
    static const double NODES[] = {0, 0.5, 0.5, 1}, WEIGHTS[] = {1, 2, 2, 1};
    double rates[MAX_VARIABLES] = {0}, sums[MAX_VARIABLES] = {0};
    for (int stage = 0; stage < 4; stage++) {
        if (stage != 2) move_to(m, origin, NODES[stage] * step);
        for (size_t i = 0; i < m->state_count; i++)
            *real(m, m->states[i]) = origin->values[m->states[i]] + NODES[stage] * step * rates[i];
        evaluate(m);
        for (size_t i = 0; i < m->state_count; i++) {
            rates[i] = *real(m, declaration.variables[m->states[i]].derivative);
            sums[i] += WEIGHTS[stage] * rates[i];
        }
    }
    for (size_t i = 0; i < m->state_count; i++)
        *real(m, m->states[i]) = origin->values[m->states[i]] + step * sums[i] / 6;
    evaluate(m);
}

static bool has_crossed(const Instance *m, const Origin *origin) {
    for (size_t i = 0; i < m->indicator_count; i++)
        if ((origin->values[m->indicators[i]] > 0) != (*real(m, m->indicators[i]) > 0)) return true;
    return false;
}

/* Takes one step towards `target`, and says whether it ended at an event. */
static bool advance(Instance *m, double target) {
    evaluate(m);
    Origin origin = {.time = *now(m)};
    for (size_t index = 0; index < declaration.count; index++)
        if (declaration.variables[index].type == FLOAT64) origin.values[index] = *real(m, index);
    double steps = m->state_count ? fmax(1, ceil((target - origin.time) / behaviour.substep - 1e-6)) : 1;
    double step = (target - origin.time) / steps;
    integrate(m, &origin, step);
    if (has_crossed(m, &origin)) {
        double before = 0;
        for (int halving = 0; halving < 50; halving++) {
            double middle = (before + step) / 2;
            integrate(m, &origin, middle);
            *(has_crossed(m, &origin) ? &step : &before) = middle;
        }
        integrate(m, &origin, step);
        return true;
    }
    if (steps == 1) *now(m) = target;
    if (*now(m) >= m->state->event.next_time - INSTANT) return true;
    return behaviour.needs_step_event && behaviour.needs_step_event(variables(m));
}

static Status check_step(Instance *m, double time, double step) {
    State *state = m->state;
    if (state->event.terminate) return refuse(m, "the FMU has asked to terminate");
    if (state->event_needed) return refuse(m, "the last step's event was not handled");
    if (!(step > 0)) return refuse(m, "the step size is %g s", step);
    if (!(fabs(time - *now(m)) <= INSTANT)) return refuse(m, "the last step ended at %.9g s, not %.9g s", *now(m), time);
    if (time + step > state->stop_time + INSTANT) return refuse(m, "%.9g s is after the stop time", time + step);
    if (state->first_step == 0) state->first_step = step;
    if (!m->can_vary_step && step != state->first_step)
        return refuse(m, "the step size changed from %.17g s to %.17g s", state->first_step, step);
    return OK;
}

Status do_step(Instance *m, double time, double step) {
    State *state = m->state;
    TRY(check_step(m, time, step));
    *now(m) = time;
    Status status = behaviour.before ? behaviour.before(m, variables(m), step) : OK;
    if (status >= DISCARD) return status;
    state->set_since_step = false;
    double end = time + step;
    while (*now(m) < end && !state->event.terminate && !state->event_needed) {
        double next_event = state->event.next_time;
        bool at_event = advance(m, next_event < end - INSTANT ? next_event : end);
        end = fmin(end, call_back(m, true));
        if (state->mode != STEP) return ERROR;
        if (!at_event) continue;
        if (m->event_mode_used && (m->early_return_allowed || *now(m) >= end)) {
            state->event_needed = true;
            continue;
        }
        enter_event_mode(m);
        while (state->update_needed) update_discrete_states(m);
        state->mode = STEP;
    }
    TRY(hear_objection(m));
    return status;
}
