/* The life of an instance: creation, messages, modes and saved states. */
#include "instance.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* By status. */
static const char *const CATEGORIES[] = {
    "logEvents", "logStatusWarning", "logStatusDiscard", "logStatusError", "logStatusFatal",
};
/* By the bit of the mode. */
static const char *const MODES[] = {
    "before initialisation", "in Configuration Mode", "in Initialization Mode", "in Event Mode",
    "in Continuous-Time Mode", "in Step Mode", "in Intermediate Update Mode", "after a discarded step",
    "after termination", "after an error", "after a fatal error",
};

static int living_instances;

Status say(Instance *m, Status status, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (status == OK && !m->logging) return OK;
    if (m->callbacks) m->callbacks->log(m->callbacks->environment, m->name, status, CATEGORIES[status], "%s", message);
    if (m->log) m->log(m->environment, status, CATEGORIES[status], message);
    if (m->state && status >= ERROR && m->state->mode != LOST) m->state->mode = status == FATAL ? LOST : FAILED;
    return status;
}

Status warn_about(Instance *m, const double *variable) {
    size_t index = 0;
    while (real(m, index) != variable) index++;
    if (m->version == 3) return say(m, WARNING, "#%zu# is %.2f after 3 tries, on channel ##4", index, *variable);
    char format[64];
    snprintf(format, sizeof format, "#r%d# is %%.2f after %%d %%s, on channel ##4",
             declaration.variables[index].fmi2_reference);
    m->callbacks->log(m->callbacks->environment, m->name, WARNING, CATEGORIES[WARNING], format, *variable, 3, "tries");
    return WARNING;
}

Status refuse(Instance *m, const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return say(m, ERROR, "illegal call of %s: %s", m->call, reason);
}

Status allow(Instance *m, const char *call, Mode modes) {
    m->call = call;
    return m->state->mode & modes ? OK : refuse(m, "it is not allowed %s", MODES[__builtin_ctz(m->state->mode)]);
}

Status allow_exchange(Instance *m, const char *call, Mode modes) {
    TRY(allow(m, call, modes));
    return m->co_simulation ? refuse(m, "it belongs to Model Exchange") : OK;
}

bool read_resource(const Instance *m, const char *name, char *text, size_t capacity) {
    char path[sizeof m->resources + 64];
    snprintf(path, sizeof path, "%s%s", m->resources, name);
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    text[fread(text, 1, capacity - 1, file)] = 0;
    fclose(file);
    return true;
}

static void *allocate(const Instance *m, size_t size) { return (m->callbacks ? m->callbacks->allocate : calloc)(1, size); }

static void release(const Instance *m, void *memory) { (m->callbacks ? m->callbacks->release : free)(memory); }

/* The capabilities come from a copy of the description, so one that a test takes away is refused too. */
static Status read_capabilities(Instance *m) {
    char text[4096];
    if (!read_resource(m, "description.xml", text, sizeof text))
        return refuse(m, "%s is not this FMU's resources folder", m->resources);
    if (!strstr(text, m->co_simulation ? "<CoSimulation" : "<ModelExchange"))
        return refuse(m, "this interface is not offered");
    m->can_save = strstr(text, m->version == 2 ? "canGetAndSetFMUstate=\"true" : "canGetAndSetFMUState=\"true");
    m->can_serialise = strstr(text, m->version == 2 ? "canSerializeFMUstate=\"true" : "canSerializeFMUState=\"true");
    m->can_vary_step = strstr(text, "canHandleVariableCommunicationStepSize=\"true");
    m->can_interpolate = strstr(text, "canInterpolateInputs=\"true");
    m->has_event_mode = strstr(text, "hasEventMode=\"true");
    m->has_intermediate_update = strstr(text, "providesIntermediateUpdate=\"true");
    return OK;
}

static Status check_request(Instance *m, const char *name, const char *token) {
    if (!name || !name[strspn(name, " \t")]) return refuse(m, "the instance has no name");
    snprintf(m->name, sizeof m->name, "%s", name);
    if (!token || strcmp(token, declaration.token)) return refuse(m, "the token is not %s", declaration.token);
    if (declaration.once_per_process && living_instances) return refuse(m, "this process already has an instance");
    TRY(read_capabilities(m));
    if (m->event_mode_used && !m->has_event_mode) return refuse(m, "Event Mode is not offered");
    for (size_t index = 0; index < declaration.count; index++) {
        if (m->intermediate[index] && !m->has_intermediate_update)
            return refuse(m, "intermediate update is not offered");
        if (declaration.variables[index].type == CLOCK && m->co_simulation && !m->event_mode_used)
            return refuse(m, "clocks need Event Mode");
    }
    return OK;
}

Instance *instantiate(Instance *draft, const char *name, const char *token) {
    if (check_request(draft, name, token) != OK) return NULL;
    Instance *m = allocate(draft, sizeof *m);
    *m = *draft;
    m->state = allocate(m, state_size());
    for (size_t index = 0; index < declaration.count; index++) {
        if (declaration.variables[index].derivative) m->states[m->state_count++] = index;
        if (declaration.variables[index].is_indicator) m->indicators[m->indicator_count++] = index;
    }
    __atomic_add_fetch(&living_instances, 1, __ATOMIC_RELAXED);
    if (reset(m) == OK) return m;
    free_instance(m, m->call);
    return NULL;
}

void free_instance(Instance *m, const char *call) {
    if (!m || allow(m, call, AT_REST) != OK) return;
    __atomic_sub_fetch(&living_instances, 1, __ATOMIC_RELAXED);
    release(m, m->state);
    release(m, m);
}

Status reset(Instance *m) {
    *m->state = (State){.mode = INSTANTIATED, .event.next_time = INFINITY};
    memcpy(variables(m), declaration.start, declaration.size);
    return behaviour.create ? behaviour.create(m, variables(m)) : OK;
}

Status set_logging(Instance *m, bool on, size_t count, const char *const categories[]) {
    /* FMI 2 replaces the selection, while FMI 3 changes only the categories that it names. */
    if (count == 0 || m->version == 2) m->logging = on && count == 0;
    for (size_t i = 0; i < count; i++) {
        Status status = OK;
        while (status <= FATAL && strcmp(categories[i], CATEGORIES[status])) status++;
        if (status > FATAL) return refuse(m, "there is no category %s", categories[i]);
        if (status == OK) m->logging = on;
    }
    return OK;
}

Status save_state(Instance *m, State **saved) {
    if (!m->can_save) return refuse(m, "saving the state is not offered");
    if (!*saved) *saved = allocate(m, state_size());
    memcpy(*saved, m->state, state_size());
    return OK;
}

Status restore_state(Instance *m, const State *saved) {
    if (!m->can_save) return refuse(m, "restoring the state is not offered");
    if (!saved) return refuse(m, "the state is null");
    memcpy(m->state, saved, state_size());
    return OK;
}

Status free_state(Instance *m, State **saved) {
    if (!saved || !*saved) return OK;
    release(m, *saved);
    *saved = NULL;
    return OK;
}

static Status check_serialised(Instance *m, size_t size) {
    if (!m->can_serialise) return refuse(m, "serialising the state is not offered");
    return size == state_size() ? OK : refuse(m, "a state has %zu bytes, not %zu", state_size(), size);
}

Status serialise_state(Instance *m, const State *saved, void *bytes, size_t size) {
    TRY(check_serialised(m, size));
    memcpy(bytes, saved, size);
    return OK;
}

Status deserialise_state(Instance *m, const void *bytes, size_t size, State **saved) {
    TRY(check_serialised(m, size));
    *saved = memcpy(allocate(m, size), bytes, size);
    return OK;
}
