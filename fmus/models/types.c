/* Combines an input and a parameter of every type into an output. */
#include "types.h"

#include <stdlib.h>
#include <string.h>

#define ADD(type) v->type##_out = v->type##_in + v->type##_parameter

static Status create(Instance *instance, Variables *v) {
    char text[16];
    if (!read_resource(instance, "data/number.txt", text, sizeof text)) return say(instance, ERROR, "a resource is missing");
    v->resource_out = atoi(text);
    return OK;
}

static Bytes join(const Bytes *first, const Bytes *second) {
    Bytes joined = *first;
    size_t room = sizeof joined.bytes - 1 - first->size, added = second->size < room ? second->size : room;
    memcpy(joined.bytes + first->size, second->bytes, added);
    joined.size += added;
    return joined;
}

static void initialise(Variables *v) { v->doubled = 2 * v->half; }

static void evaluate(Variables *v) {
    ADD(float32), ADD(float64);
    ADD(int8), ADD(int16), ADD(int32), ADD(int64);
    ADD(uint8), ADD(uint16), ADD(uint32), ADD(uint64);
    v->boolean_out = v->boolean_in != v->boolean_parameter;
    v->string_out = join(&v->string_parameter, &v->string_in);
    v->binary_out = join(&v->binary_parameter, &v->binary_in);
    v->enumeration_out = v->enumeration_in > v->enumeration_parameter ? v->enumeration_in : v->enumeration_parameter;
    for (size_t i = 0; i < v->size; i++) v->vector_out[i] = v->vector_in[i] + v->vector_parameter[i];
    for (size_t i = 0; i < 6; i++) v->matrix_out[i] = v->matrix_in[i] + v->matrix_parameter[i];
    v->speed_out = v->speed_number = v->speed_in;
    v->temperature_out = v->temperature_number = v->temperature_in;
    v->angle_out = v->angle_in;
}

const Behaviour behaviour = {.create = create, .initialise = initialise, .evaluate = evaluate};
