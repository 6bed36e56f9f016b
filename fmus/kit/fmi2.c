/* The FMI 2 functions. Its Boolean is an int, and each base type numbers its variables apart. */
#include "instance.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define ALLOW_EXCHANGE(modes) TRY(allow_exchange(m, __func__, modes))

enum { MODEL_EXCHANGE, CO_SIMULATION };
enum { LAST_SUCCESSFUL_TIME = 2, WANTS_TO_TERMINATE = 3 };

typedef struct {
    int again, terminate, nominals_changed, states_changed, has_next_time;
    double next_time;
} EventInfo;

EXPORT const char *fmi2GetTypesPlatform(void) { return "default"; }
EXPORT const char *fmi2GetVersion(void) { return "2.0"; }

static Status decode_resources(Instance *m, const char *uri) {
    if (!uri || strncmp(uri, "file:/", 6)) return refuse(m, "the resource location is not a file URI");
    const char *next = uri + (strncmp(uri, "file:///", 8) ? 5 : 7);
    size_t length = 0;
    while (*next && length < sizeof m->resources - 2) {
        unsigned byte = (unsigned char)*next++;
        if (byte <= ' ' || byte > '~' || strchr("{}#?\\", byte)) return refuse(m, "%s is not percent-encoded", uri);
        if (byte == '%') {
            if (strlen(next) < 2 || sscanf(next, "%2x", &byte) != 1) return refuse(m, "%s has a stray %%", uri);
            next += 2;
        }
        m->resources[length++] = byte;
    }
    m->resources[length] = '/';
    return OK;
}

EXPORT Instance *fmi2Instantiate(const char *name, int interface, const char *guid, const char *resources,
                                 const Callbacks2 *callbacks, int visible, int logging) {
    if (!callbacks || !callbacks->log) return NULL;
    Instance draft = {
        .version = 2, .call = __func__, .co_simulation = interface == CO_SIMULATION,
        .callbacks = callbacks, .logging = logging,
    };
    if (!callbacks->allocate || !callbacks->release) {
        refuse(&draft, "an allocator is null");
        return NULL;
    }
    return decode_resources(&draft, resources) == OK ? instantiate(&draft, name, guid) : NULL;
}

EXPORT void fmi2FreeInstance(Instance *m) { free_instance(m, __func__); }

EXPORT Status fmi2SetDebugLogging(Instance *m, int on, size_t count, const char *const categories[]) {
    ALLOW(AT_REST);
    return set_logging(m, on, count, categories);
}

EXPORT Status fmi2SetupExperiment(Instance *m, int has_tolerance, double tolerance, double start, int has_stop,
                                  double stop) {
    ALLOW(INSTANTIATED);
    set_experiment(m, start, has_stop, stop);
    return OK;
}

EXPORT Status fmi2EnterInitializationMode(Instance *m) {
    ALLOW(INSTANTIATED);
    if (!m->state->experiment_set) return refuse(m, "the experiment was not set up");
    m->state->mode = INITIALIZATION;
    return OK;
}

EXPORT Status fmi2ExitInitializationMode(Instance *m) { ALLOW(INITIALIZATION); return exit_initialization(m); }
EXPORT Status fmi2Terminate(Instance *m) { ALLOW(INITIALIZED); m->state->mode = TERMINATED; return OK; }
EXPORT Status fmi2Reset(Instance *m) { ALLOW(AT_REST); return reset(m); }

/* Variables */

static Status find(Instance *m, Type type, unsigned reference, size_t *index) {
    for (*index = 0; *index < declaration.count; ++*index) {
        const Variable *variable = &declaration.variables[*index];
        Type base = variable->type == ENUMERATION ? INT32 : variable->type;
        if (base == type && variable->fmi2_reference == (int64_t)reference) return OK;
    }
    return refuse(m, "no variable of this type has the value reference %u", reference);
}

static Status get(Instance *m, const char *call, Type type, const unsigned references[], size_t count, void *values) {
    TRY(allow(m, call, READABLE));
    evaluate(m);
    for (size_t i = 0, index; i < count; i++) {
        TRY(find(m, type, references[i], &index));
        TRY(check_get(m, index));
        const void *held = value(m, index);
        switch (declaration.variables[index].type) {
        case FLOAT64: ((double *)values)[i] = *(const double *)held; break;
        case STRING: ((const char **)values)[i] = ((const Bytes *)held)->bytes; break;
        case BOOLEAN: ((int *)values)[i] = *(const bool *)held; break;
        case ENUMERATION: ((int *)values)[i] = *(const int64_t *)held; break;
        default: ((int *)values)[i] = *(const int32_t *)held;
        }
    }
    return OK;
}

static Status set(Instance *m, const char *call, Type type, const unsigned references[], size_t count,
                  const void *values) {
    TRY(allow(m, call, INSTANTIATED | INITIALIZATION | EVENT | CONTINUOUS_TIME | STEP));
    const int *integers = values;
    const char *const *strings = values;
    for (size_t i = 0, index; i < count; i++) {
        TRY(find(m, type, references[i], &index));
        switch (declaration.variables[index].type) {
        case FLOAT64: TRY(store(m, index, (const double *)values + i)); break;
        case STRING: TRY(store_bytes(m, index, strings[i], strlen(strings[i]))); break;
        case BOOLEAN: TRY(store(m, index, &(bool){integers[i]})); break;
        case ENUMERATION: TRY(store(m, index, &(int64_t){integers[i]})); break;
        default: TRY(store(m, index, integers + i));
        }
    }
    return OK;
}

#define ACCESSORS(getter, setter, type) \
    EXPORT Status getter(Instance *m, const unsigned references[], size_t count, void *values) { \
        return get(m, __func__, type, references, count, values); \
    } \
    EXPORT Status setter(Instance *m, const unsigned references[], size_t count, const void *values) { \
        return set(m, __func__, type, references, count, values); \
    }

ACCESSORS(fmi2GetReal, fmi2SetReal, FLOAT64)
ACCESSORS(fmi2GetInteger, fmi2SetInteger, INT32)
ACCESSORS(fmi2GetBoolean, fmi2SetBoolean, BOOLEAN)
ACCESSORS(fmi2GetString, fmi2SetString, STRING)

/* Saved states */

EXPORT Status fmi2GetFMUstate(Instance *m, State **saved) { ALLOW(AT_REST); return save_state(m, saved); }
EXPORT Status fmi2SetFMUstate(Instance *m, const State *saved) { ALLOW(AT_REST); return restore_state(m, saved); }
EXPORT Status fmi2FreeFMUstate(Instance *m, State **saved) { ALLOW(AT_REST); return free_state(m, saved); }

EXPORT Status fmi2SerializedFMUstateSize(Instance *m, const State *saved, size_t *size) {
    ALLOW(AT_REST);
    *size = state_size();
    return OK;
}

EXPORT Status fmi2SerializeFMUstate(Instance *m, const State *saved, void *bytes, size_t size) {
    ALLOW(AT_REST);
    return serialise_state(m, saved, bytes, size);
}

EXPORT Status fmi2DeSerializeFMUstate(Instance *m, const void *bytes, size_t size, State **saved) {
    ALLOW(AT_REST);
    return deserialise_state(m, bytes, size, saved);
}

/* Model Exchange */

EXPORT Status fmi2EnterEventMode(Instance *m) { ALLOW_EXCHANGE(EVENT | CONTINUOUS_TIME); enter_event_mode(m); return OK; }
EXPORT Status fmi2EnterContinuousTimeMode(Instance *m) { ALLOW(EVENT); return leave_event_mode(m, CONTINUOUS_TIME); }

EXPORT Status fmi2NewDiscreteStates(Instance *m, EventInfo *info) {
    ALLOW(EVENT);
    TRY(update_discrete_states(m));
    const Event *event = &m->state->event;
    bool timed = isfinite(event->next_time);
    *info = (EventInfo){event->again, event->terminate, false, event->states_changed, timed, timed ? event->next_time : 0};
    return OK;
}

EXPORT Status fmi2SetTime(Instance *m, double time) {
    /* A model without states may stay in Event Mode from one event to the next. */
    ALLOW(m->state_count || m->state->update_needed ? CONTINUOUS_TIME : CONTINUOUS_TIME | EVENT);
    return set_time(m, time);
}

EXPORT Status fmi2CompletedIntegratorStep(Instance *m, int is_final, int *event_needed, int *terminate) {
    ALLOW(CONTINUOUS_TIME);
    TRY(complete_step(m));
    *event_needed = m->state->event_needed;
    *terminate = false;
    return OK;
}

EXPORT Status fmi2SetContinuousStates(Instance *m, const double states[], size_t count) {
    ALLOW(CONTINUOUS_TIME);
    return set_states(m, states, count);
}

EXPORT Status fmi2GetContinuousStates(Instance *m, double states[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_states(m, states, count);
}

EXPORT Status fmi2GetNominalsOfContinuousStates(Instance *m, double nominals[], size_t count) {
    ALLOW_EXCHANGE(AT_REST);
    return get_nominals(m, nominals, count);
}

EXPORT Status fmi2GetDerivatives(Instance *m, double derivatives[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_derivatives(m, derivatives, count);
}

EXPORT Status fmi2GetEventIndicators(Instance *m, double indicators[], size_t count) {
    ALLOW_EXCHANGE(READABLE);
    return get_indicators(m, indicators, count);
}

/* Co-Simulation */

EXPORT Status fmi2SetRealInputDerivatives(Instance *m, const unsigned references[], size_t count, const int orders[],
                                          const double slopes[]) {
    ALLOW(INSTANTIATED | INITIALIZATION | STEP);
    if (!m->co_simulation || !m->can_interpolate) return refuse(m, "interpolating inputs is not offered");
    for (size_t i = 0, index; i < count; i++) {
        TRY(find(m, FLOAT64, references[i], &index));
        const Variable *variable = &declaration.variables[index];
        if (variable->causality != INPUT || variable->variability != CONTINUOUS)
            return refuse(m, "%s is not a continuous input", variable->name);
        if (orders[i] != 1) return refuse(m, "only first derivatives are offered");
        m->state->slopes[index] = slopes[i];
    }
    return OK;
}

EXPORT Status fmi2DoStep(Instance *m, double time, double step, int is_final) {
    ALLOW(STEP);
    /* Only a step can tell the importer of a request to terminate that came during initialisation. */
    Status status = m->state->event.terminate ? DISCARD : do_step(m, time, step);
    if (status >= ERROR || (status != DISCARD && !m->state->event.terminate)) return status;
    m->state->mode = STEP_FAILED;
    return DISCARD;
}

EXPORT Status fmi2GetRealStatus(Instance *m, int kind, double *time) {
    ALLOW(STEP | STEP_FAILED | TERMINATED);
    *time = *now(m);
    return kind == LAST_SUCCESSFUL_TIME ? OK : DISCARD;
}

EXPORT Status fmi2GetBooleanStatus(Instance *m, int kind, int *terminate) {
    ALLOW(STEP | STEP_FAILED | TERMINATED);
    *terminate = m->state->event.terminate;
    return kind == WANTS_TO_TERMINATE ? OK : DISCARD;
}

NOT_OFFERED(fmi2GetDirectionalDerivative)
NOT_OFFERED(fmi2GetRealOutputDerivatives)
NOT_OFFERED(fmi2CancelStep)
NOT_OFFERED(fmi2GetStatus)
NOT_OFFERED(fmi2GetIntegerStatus)
NOT_OFFERED(fmi2GetStringStatus)
