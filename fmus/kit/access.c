/* Which variable may be read or set in which mode. */
#include "instance.h"

#include <string.h>

size_t elements(const Instance *m, size_t index) {
    const Variable *variable = &declaration.variables[index];
    return variable->sized_by ? *(uint64_t *)value(m, variable->sized_by) : variable->elements;
}

static Status check_clock(Instance *m, const Variable *variable) {
    if (!variable->clock || !(m->state->mode & INITIALIZED) || *(bool *)value(m, variable->clock)) return OK;
    return refuse(m, "the clock of %s is not active", variable->name);
}

Status check_get(Instance *m, size_t index) {
    const Variable *variable = &declaration.variables[index];
    switch (m->state->mode) {
    case INITIALIZATION:
        if (m->version == 3 || variable->causality == OUTPUT || variable->causality == CALCULATED_PARAMETER) return OK;
        if (variable->derivative || variable->is_derivative) return OK;
        return refuse(m, "%s is neither an output nor an initial unknown", variable->name);
    case STEP:
        if (m->state->set_since_step) return refuse(m, "%s is read after a set, with no step between", variable->name);
        break;
    case INTERMEDIATE_UPDATE:
        if (m->may_get && m->intermediate[index]) return OK;
        return refuse(m, "%s cannot be read in this intermediate update", variable->name);
    default:
        break;
    }
    return check_clock(m, variable);
}

static bool is_settable(const Instance *m, size_t index) {
    const Variable *variable = &declaration.variables[index];
    bool input = variable->causality == INPUT, structural = variable->causality == STRUCTURAL_PARAMETER;
    bool tunable = variable->causality == PARAMETER && variable->variability == TUNABLE;
    switch (m->state->mode) {
    case INSTANTIATED:
    case INITIALIZATION: return variable->has_start && !structural;
    case CONFIGURATION: return structural;
    case EVENT:
    case STEP: return input || tunable;
    case CONTINUOUS_TIME: return (input && variable->variability == CONTINUOUS) || variable->derivative;
    case INTERMEDIATE_UPDATE: return m->may_set && input && m->intermediate[index];
    default: return false;
    }
}

Status store(Instance *m, size_t index, const void *values) {
    const Variable *variable = &declaration.variables[index];
    State *state = m->state;
    if (!is_settable(m, index)) return refuse(m, "%s cannot be set in this mode", variable->name);
    TRY(check_clock(m, variable));
    if (variable->causality == STRUCTURAL_PARAMETER && *(const uint64_t *)values > MAX_ELEMENTS)
        return refuse(m, "%s is above its maximum", variable->name);
    size_t size = elements(m, index) * variable->element_size;
    if (state->mode == STEP) state->set_since_step = true;
    if (state->mode == EVENT && variable->variability != CONTINUOUS && memcmp(value(m, index), values, size))
        state->update_needed = true;
    memcpy(value(m, index), values, size);
    return OK;
}

Status store_bytes(Instance *m, size_t index, const void *bytes, size_t size) {
    Bytes padded = {.size = size};
    if (size >= sizeof padded.bytes) return refuse(m, "%zu bytes are too many", size);
    if (size) memcpy(padded.bytes, bytes, size);
    return store(m, index, &padded);
}
