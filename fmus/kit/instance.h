/* An instance of a model, and the rules that FMI 2 and FMI 3 share. */
#pragma once

#include "model.h"

#define EXPORT __attribute__((visibility("default")))
#define MAX_VARIABLES 96

/* Returns from the calling function unless `call` gave OK. */
#define TRY(call) do { Status tried = (call); if (tried != OK) return tried; } while (0)
/* Opens an FMI function that only these modes allow. */
#define ALLOW(modes) TRY(allow(m, __func__, modes))
/* Exports a function that the description does not offer. */
#define NOT_OFFERED(name) EXPORT Status name(Instance *m) { m->call = #name; return refuse(m, "it is not offered"); }

typedef enum {
    INSTANTIATED = 1 << 0,
    CONFIGURATION = 1 << 1,
    INITIALIZATION = 1 << 2,
    EVENT = 1 << 3,
    CONTINUOUS_TIME = 1 << 4,
    STEP = 1 << 5,
    INTERMEDIATE_UPDATE = 1 << 6,
    STEP_FAILED = 1 << 7,
    TERMINATED = 1 << 8,
    FAILED = 1 << 9,
    LOST = 1 << 10,
    INITIALIZED = EVENT | CONTINUOUS_TIME | STEP | STEP_FAILED,
    READABLE = INITIALIZATION | INITIALIZED | TERMINATED | FAILED,
    AT_REST = INSTANTIATED | CONFIGURATION | READABLE,
} Mode;

typedef struct {
    void (*log)(void *environment, const char *instance, Status, const char *category, const char *format, ...);
    void *(*allocate)(size_t count, size_t size);
    void (*release)(void *);
    void (*step_finished)(void *environment, Status);
    void *environment;
} Callbacks2;

typedef void Log3(void *environment, Status, const char *category, const char *message);
typedef void Update3(void *environment, double time, bool may_set, bool may_get, bool finished, bool can_return,
                     bool *return_early, double *return_time);

/* All that saving and restoring covers. The model's variables follow it in memory. */
typedef struct {
    Mode mode;
    bool experiment_set, set_since_step, update_needed, event_needed;
    double stop_time, first_step;
    /* How far back Model Exchange may set the time, and where its last step was completed. */
    double earliest_time, completed_time;
    Event event;
    double slopes[MAX_VARIABLES];
} State;

struct Instance {
    int version;
    bool co_simulation, logging, event_mode_used, early_return_allowed, may_set, may_get;
    bool can_save, can_serialise, can_vary_step, can_interpolate, has_event_mode, has_intermediate_update;
    char name[256], resources[4096];
    const char *call;
    /* Not a copy, since the importer must keep it alive. */
    const Callbacks2 *callbacks;
    void *environment;
    Log3 *log;
    Update3 *intermediate_update;
    bool intermediate[MAX_VARIABLES];
    size_t states[MAX_VARIABLES], state_count, indicators[MAX_VARIABLES], indicator_count;
    State *state;
};

static inline Variables *variables(const Instance *m) { return (Variables *)(m->state + 1); }
static inline void *value(const Instance *m, size_t index) {
    return (char *)variables(m) + declaration.variables[index].offset;
}
static inline double *real(const Instance *m, size_t index) { return value(m, index); }
static inline double *now(const Instance *m) { return real(m, 0); }
static inline size_t state_size(void) { return sizeof(State) + declaration.size; }

/* instance.c */
Status refuse(Instance *, const char *format, ...) __attribute__((format(printf, 2, 3)));
Status allow(Instance *, const char *call, Mode modes);
Status allow_exchange(Instance *, const char *call, Mode modes);
Instance *instantiate(Instance *draft, const char *name, const char *token);
void free_instance(Instance *, const char *call);
Status reset(Instance *);
Status set_logging(Instance *, bool on, size_t count, const char *const categories[]);
Status save_state(Instance *, State **saved);
Status restore_state(Instance *, const State *saved);
Status free_state(Instance *, State **saved);
Status serialise_state(Instance *, const State *saved, void *bytes, size_t size);
Status deserialise_state(Instance *, const void *bytes, size_t size, State **saved);

/* access.c */
size_t elements(const Instance *, size_t index);
Status check_get(Instance *, size_t index);
Status store(Instance *, size_t index, const void *values);
Status store_bytes(Instance *, size_t index, const void *bytes, size_t size);

/* simulation.c */
void evaluate(Instance *);
void set_experiment(Instance *, double start, bool has_stop, double stop);
Status exit_initialization(Instance *);
void enter_event_mode(Instance *);
Status update_discrete_states(Instance *);
Status leave_event_mode(Instance *, Mode next);
Status hear_objection(Instance *);
Status set_time(Instance *, double time);
Status set_states(Instance *, const double states[], size_t count);
Status get_states(Instance *, double states[], size_t count);
Status get_nominals(Instance *, double nominals[], size_t count);
Status get_derivatives(Instance *, double derivatives[], size_t count);
Status get_indicators(Instance *, double indicators[], size_t count);
Status complete_step(Instance *);

/* stepping.c */
Status do_step(Instance *, double time, double step);
