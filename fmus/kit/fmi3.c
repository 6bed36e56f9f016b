/* The FMI 3 functions. */
#include "instance.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define ALLOW_EXCHANGE(modes) TRY(allow_exchange(m, __func__, modes))
#define GETTING (INSTANTIATED | READABLE | INTERMEDIATE_UPDATE)
#define SETTING (INSTANTIATED | CONFIGURATION | INITIALIZATION | INITIALIZED | INTERMEDIATE_UPDATE)

EXPORT const char *fmi3GetVersion(void) { return "3.0"; }

static Status take_resources(Instance *m, const char *path) {
    if (!path || path[0] != '/') return refuse(m, "the resource path is not an absolute path");
    if (path[strlen(path) - 1] != '/') return refuse(m, "the resource path does not end in a separator");
    snprintf(m->resources, sizeof m->resources, "%s", path);
    return OK;
}

static Status take_intermediate(Instance *m, const uint32_t references[], size_t count) {
    if (count && !m->intermediate_update) return refuse(m, "intermediate variables need the callback");
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= declaration.count) return refuse(m, "no variable has the value reference %u", references[i]);
        const Variable *variable = &declaration.variables[references[i]];
        if (variable->variability != CONTINUOUS || (variable->causality != INPUT && variable->causality != OUTPUT))
            return refuse(m, "%s is not an intermediate variable", variable->name);
        m->intermediate[references[i]] = true;
    }
    return OK;
}

EXPORT Instance *fmi3InstantiateModelExchange(const char *name, const char *token, const char *resources, bool visible,
                                              bool logging, void *environment, Log3 *log) {
    Instance draft = {.version = 3, .call = __func__, .logging = logging, .environment = environment, .log = log};
    return take_resources(&draft, resources) == OK ? instantiate(&draft, name, token) : NULL;
}

EXPORT Instance *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool visible,
                                             bool logging, bool event_mode_used, bool early_return_allowed,
                                             const uint32_t intermediate[], size_t count, void *environment, Log3 *log,
                                             Update3 *update) {
    Instance draft = {
        .version = 3, .call = __func__, .logging = logging, .environment = environment, .log = log,
        .co_simulation = true, .event_mode_used = event_mode_used, .early_return_allowed = early_return_allowed,
        .intermediate_update = update,
    };
    if (take_resources(&draft, resources) != OK || take_intermediate(&draft, intermediate, count) != OK) return NULL;
    return instantiate(&draft, name, token);
}

EXPORT Instance *fmi3InstantiateScheduledExecution(void) { return NULL; }
EXPORT void fmi3FreeInstance(Instance *m) { free_instance(m, __func__); }

EXPORT Status fmi3SetDebugLogging(Instance *m, bool on, size_t count, const char *const categories[]) {
    ALLOW(AT_REST);
    return set_logging(m, on, count, categories);
}

EXPORT Status fmi3EnterConfigurationMode(Instance *m) {
    ALLOW(INSTANTIATED);
    for (size_t index = 0; index < declaration.count; index++)
        if (declaration.variables[index].causality == STRUCTURAL_PARAMETER) m->state->mode = CONFIGURATION;
    return m->state->mode == CONFIGURATION ? OK : refuse(m, "there is no structural parameter");
}

EXPORT Status fmi3ExitConfigurationMode(Instance *m) { ALLOW(CONFIGURATION); m->state->mode = INSTANTIATED; return OK; }

EXPORT Status fmi3EnterInitializationMode(Instance *m, bool has_tolerance, double tolerance, double start,
                                          bool has_stop, double stop) {
    ALLOW(INSTANTIATED);
    set_experiment(m, start, has_stop, stop);
    m->state->mode = INITIALIZATION;
    return OK;
}

EXPORT Status fmi3ExitInitializationMode(Instance *m) { ALLOW(INITIALIZATION); return exit_initialization(m); }
EXPORT Status fmi3Terminate(Instance *m) { ALLOW(INITIALIZED); m->state->mode = TERMINATED; return OK; }
EXPORT Status fmi3Reset(Instance *m) { ALLOW(AT_REST); return reset(m); }

/* Variables */

static Status check_references(Instance *m, Type type, const uint32_t references[], size_t count, size_t value_count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= declaration.count) return refuse(m, "no variable has the value reference %u", references[i]);
        const Variable *variable = &declaration.variables[references[i]];
        if ((variable->type == ENUMERATION ? INT64 : variable->type) != type)
            return refuse(m, "%s has another type", variable->name);
        total += elements(m, references[i]);
    }
    return total == value_count ? OK : refuse(m, "the variables have %zu values, not %zu", total, value_count);
}

static Status begin_get(Instance *m, Type type, const uint32_t references[], size_t count, size_t value_count) {
    TRY(check_references(m, type, references, count, value_count));
    evaluate(m);
    for (size_t i = 0; i < count; i++) TRY(check_get(m, references[i]));
    return OK;
}

static Status get(Instance *m, Type type, const uint32_t references[], size_t count, char *values, size_t value_count) {
    TRY(begin_get(m, type, references, count, value_count));
    for (size_t i = 0; i < count; i++) {
        size_t size = elements(m, references[i]) * declaration.variables[references[i]].element_size;
        memcpy(values, value(m, references[i]), size);
        values += size;
    }
    return OK;
}

static Status set(Instance *m, Type type, const uint32_t references[], size_t count, const char *values,
                  size_t value_count) {
    TRY(check_references(m, type, references, count, value_count));
    for (size_t i = 0; i < count; i++) {
        TRY(store(m, references[i], values));
        values += elements(m, references[i]) * declaration.variables[references[i]].element_size;
    }
    return OK;
}

#define ACCESSORS(name, type) \
    EXPORT Status fmi3Get##name(Instance *m, const uint32_t references[], size_t count, void *values, size_t total) { \
        ALLOW(GETTING); \
        return get(m, type, references, count, values, total); \
    } \
    EXPORT Status fmi3Set##name(Instance *m, const uint32_t references[], size_t count, const void *values, \
                                size_t total) { \
        ALLOW(SETTING); \
        return set(m, type, references, count, values, total); \
    }

ACCESSORS(Float32, FLOAT32)
ACCESSORS(Float64, FLOAT64)
ACCESSORS(Int8, INT8)
ACCESSORS(UInt8, UINT8)
ACCESSORS(Int16, INT16)
ACCESSORS(UInt16, UINT16)
ACCESSORS(Int32, INT32)
ACCESSORS(UInt32, UINT32)
ACCESSORS(Int64, INT64)
ACCESSORS(UInt64, UINT64)
ACCESSORS(Boolean, BOOLEAN)

EXPORT Status fmi3GetString(Instance *m, const uint32_t references[], size_t count, const char *values[], size_t total) {
    ALLOW(GETTING);
    TRY(begin_get(m, STRING, references, count, total));
    for (size_t i = 0; i < count; i++) values[i] = ((Bytes *)value(m, references[i]))->bytes;
    return OK;
}

EXPORT Status fmi3SetString(Instance *m, const uint32_t references[], size_t count, const char *const values[],
                            size_t total) {
    ALLOW(SETTING);
    TRY(check_references(m, STRING, references, count, total));
    for (size_t i = 0; i < count; i++) TRY(store_bytes(m, references[i], values[i], strlen(values[i])));
    return OK;
}

EXPORT Status fmi3GetBinary(Instance *m, const uint32_t references[], size_t count, size_t sizes[],
                            const char *values[], size_t total) {
    ALLOW(GETTING);
    TRY(begin_get(m, BINARY, references, count, total));
    for (size_t i = 0; i < count; i++) {
        const Bytes *held = value(m, references[i]);
        sizes[i] = held->size;
        values[i] = held->bytes;
    }
    return OK;
}

EXPORT Status fmi3SetBinary(Instance *m, const uint32_t references[], size_t count, const size_t sizes[],
                            const char *const values[], size_t total) {
    ALLOW(SETTING);
    TRY(check_references(m, BINARY, references, count, total));
    for (size_t i = 0; i < count; i++) TRY(store_bytes(m, references[i], values[i], sizes[i]));
    return OK;
}

/* Clocks */

EXPORT Status fmi3GetClock(Instance *m, const uint32_t references[], size_t count, bool active[]) {
    ALLOW(EVENT);
    return get(m, CLOCK, references, count, (char *)active, count);
}

EXPORT Status fmi3SetClock(Instance *m, const uint32_t references[], size_t count, const bool active[]) {
    ALLOW(EVENT);
    for (size_t i = 0; i < count; i++)
        if (!active[i]) return refuse(m, "no clock can be deactivated");
    TRY(set(m, CLOCK, references, count, (const char *)active, count));
    return hear_objection(m);
}

EXPORT Status fmi3GetIntervalDecimal(Instance *m, const uint32_t references[], size_t count, double intervals[],
                                     Qualifier qualifiers[]) {
    ALLOW(INITIALIZATION | EVENT);
    TRY(check_references(m, CLOCK, references, count, count));
    for (size_t i = 0; i < count; i++) {
        intervals[i] = NAN;
        qualifiers[i] = behaviour.interval(variables(m), value(m, references[i]), &intervals[i]);
        if (qualifiers[i] != INTERVAL_UNKNOWN && isnan(intervals[i]))
            return refuse(m, "%s has no interval", declaration.variables[references[i]].name);
    }
    return OK;
}

EXPORT Status fmi3GetShiftDecimal(Instance *m, const uint32_t references[], size_t count, double shifts[]) {
    ALLOW(INITIALIZATION);
    TRY(check_references(m, CLOCK, references, count, count));
    for (size_t i = 0; i < count; i++) shifts[i] = 0;
    return OK;
}

/* Saved states */

EXPORT Status fmi3GetFMUState(Instance *m, State **saved) { ALLOW(AT_REST); return save_state(m, saved); }
EXPORT Status fmi3SetFMUState(Instance *m, const State *saved) { ALLOW(AT_REST); return restore_state(m, saved); }
EXPORT Status fmi3FreeFMUState(Instance *m, State **saved) { ALLOW(AT_REST); return free_state(m, saved); }

EXPORT Status fmi3SerializedFMUStateSize(Instance *m, const State *saved, size_t *size) {
    ALLOW(AT_REST);
    *size = state_size();
    return OK;
}

EXPORT Status fmi3SerializeFMUState(Instance *m, const State *saved, void *bytes, size_t size) {
    ALLOW(AT_REST);
    return serialise_state(m, saved, bytes, size);
}

EXPORT Status fmi3DeserializeFMUState(Instance *m, const void *bytes, size_t size, State **saved) {
    ALLOW(AT_REST);
    return deserialise_state(m, bytes, size, saved);
}

/* Events */

EXPORT Status fmi3EnterEventMode(Instance *m) {
    ALLOW(CONTINUOUS_TIME | STEP);
    if (m->co_simulation && !m->event_mode_used) return refuse(m, "the instance was made without Event Mode");
    enter_event_mode(m);
    return OK;
}

EXPORT Status fmi3UpdateDiscreteStates(Instance *m, bool *again, bool *terminate, bool *nominals_changed,
                                       bool *states_changed, bool *has_next_time, double *next_time) {
    ALLOW(EVENT);
    TRY(update_discrete_states(m));
    const Event *event = &m->state->event;
    *again = event->again;
    *terminate = event->terminate;
    *nominals_changed = false;
    *states_changed = event->states_changed;
    *has_next_time = isfinite(event->next_time);
    *next_time = *has_next_time ? event->next_time : 0;
    return OK;
}

/* Model Exchange */

EXPORT Status fmi3EnterContinuousTimeMode(Instance *m) { ALLOW(EVENT); return leave_event_mode(m, CONTINUOUS_TIME); }
EXPORT Status fmi3SetTime(Instance *m, double time) { ALLOW(CONTINUOUS_TIME); return set_time(m, time); }

EXPORT Status fmi3CompletedIntegratorStep(Instance *m, bool is_final, bool *event_needed, bool *terminate) {
    ALLOW(CONTINUOUS_TIME);
    TRY(complete_step(m));
    *event_needed = m->state->event_needed;
    *terminate = false;
    return OK;
}

EXPORT Status fmi3SetContinuousStates(Instance *m, const double states[], size_t count) {
    ALLOW(CONTINUOUS_TIME);
    return set_states(m, states, count);
}

EXPORT Status fmi3GetContinuousStates(Instance *m, double states[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_states(m, states, count);
}

EXPORT Status fmi3GetNominalsOfContinuousStates(Instance *m, double nominals[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_nominals(m, nominals, count);
}

EXPORT Status fmi3GetContinuousStateDerivatives(Instance *m, double derivatives[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_derivatives(m, derivatives, count);
}

EXPORT Status fmi3GetEventIndicators(Instance *m, double indicators[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_indicators(m, indicators, count);
}

EXPORT Status fmi3GetNumberOfContinuousStates(Instance *m, size_t *count) {
    ALLOW_EXCHANGE(INSTANTIATED | EVENT);
    *count = m->state_count;
    return OK;
}

EXPORT Status fmi3GetNumberOfEventIndicators(Instance *m, size_t *count) {
    ALLOW_EXCHANGE(INSTANTIATED | EVENT);
    *count = m->indicator_count;
    return OK;
}

/* Co-Simulation */

EXPORT Status fmi3EnterStepMode(Instance *m) { ALLOW(EVENT); return leave_event_mode(m, STEP); }

EXPORT Status fmi3DoStep(Instance *m, double time, double step, bool is_final, bool *event_needed, bool *terminate,
                         bool *early, double *reached) {
    ALLOW(STEP);
    State *state = m->state;
    /* Without Event Mode, only a step can tell of a request to terminate that came during initialisation. */
    bool untold = state->event.terminate && !m->event_mode_used && state->first_step == 0;
    Status status = untold ? OK : do_step(m, time, step);
    *event_needed = state->event_needed;
    *terminate = state->event.terminate;
    *reached = *now(m);
    *early = status < DISCARD && m->early_return_allowed && *reached < time + step;
    return status;
}

NOT_OFFERED(fmi3ActivateModelPartition)
NOT_OFFERED(fmi3EvaluateDiscreteStates)
NOT_OFFERED(fmi3GetAdjointDerivative)
NOT_OFFERED(fmi3GetDirectionalDerivative)
NOT_OFFERED(fmi3GetIntervalFraction)
NOT_OFFERED(fmi3GetNumberOfVariableDependencies)
NOT_OFFERED(fmi3GetOutputDerivatives)
NOT_OFFERED(fmi3GetShiftFraction)
NOT_OFFERED(fmi3GetVariableDependencies)
NOT_OFFERED(fmi3SetIntervalDecimal)
NOT_OFFERED(fmi3SetIntervalFraction)
NOT_OFFERED(fmi3SetShiftDecimal)
NOT_OFFERED(fmi3SetShiftFraction)
