/* What a model gives the kit, and what it may ask of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Times closer than this, in seconds, are one instant. */
#define INSTANT 1e-8
/* The most elements that an array can be given. */
#define MAX_ELEMENTS 8

/* These have the numbers that both standards give them. */
typedef enum { OK, WARNING, DISCARD, ERROR, FATAL } Status;
typedef enum { INTERVAL_UNKNOWN, INTERVAL_UNCHANGED, INTERVAL_CHANGED } Qualifier;

typedef enum {
    FLOAT32, FLOAT64, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64,
    BOOLEAN, STRING, BINARY, ENUMERATION, CLOCK
} Type;
typedef enum { INDEPENDENT, STRUCTURAL_PARAMETER, PARAMETER, CALCULATED_PARAMETER, INPUT, OUTPUT, LOCAL } Causality;
typedef enum { FIXED, TUNABLE, DISCRETE, CONTINUOUS } Variability;

/* A string or a binary value. A zero follows its last byte. */
typedef struct {
    size_t size;
    char bytes[256];
} Bytes;

/* A variable. Its place in the model's table is its FMI 3 value reference; the time comes first, so 0 means none. */
typedef struct {
    const char *name;
    Type type;
    Causality causality;
    Variability variability;
    int fmi2_reference; /* -1 if FMI 2 lacks the variable */
    size_t offset, element_size, elements;
    bool has_start, is_derivative, is_indicator;
    int sized_by, clock, derivative;
    double nominal;
} Variable;

/* The builder generates this, with a field for each variable. It holds no pointer, so its bytes are a saved state. */
typedef struct Variables Variables;

typedef struct {
    const char *token;
    const Variable *variables;
    size_t count;
    const Variables *start;
    size_t size;
    bool once_per_process;
} Declaration;

typedef struct {
    bool again, terminate, states_changed;
    double next_time; /* infinite if there is none */
} Event;

typedef struct Instance Instance;

/* A model's behaviour. Only `evaluate` is required. */
typedef struct {
    /* The longest step of the Co-Simulation integrator, if there are states. */
    double substep;
    Status (*create)(Instance *, Variables *);
    /* Runs before `evaluate` in Initialization Mode. */
    void (*initialise)(Variables *);
    /* Computes outputs, derivatives and event indicators. */
    void (*evaluate)(Variables *);
    void (*enter_event)(Variables *);
    void (*update)(Variables *, Event *);
    bool (*needs_step_event)(const Variables *);
    /* Runs as initialisation ends, before a communication step, and before derivatives are read. */
    Status (*before)(Instance *, Variables *, double step);
    /* Says what the importer did wrong, if anything, after it moved time on or activated a clock. */
    const char *(*objection)(const Variables *);
    Qualifier (*interval)(Variables *, const bool *clock, double *interval);
} Behaviour;

extern const Declaration declaration;
extern const Behaviour behaviour;

/* Logs a message and returns `status`. */
Status say(Instance *, Status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Logs "<variable> is <value> after 3 tries, on channel #4", leaving to the importer all that its standard does. */
Status warn_about(Instance *, const double *variable);
/* Reads the start of a file in `resources` as a string. */
bool read_resource(const Instance *, const char *name, char *text, size_t capacity);
