/* y = u + 1 in each step, without the kit and without checks: what is left to measure is the importer. */
#include "trivial.h"

#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))
#define ACCEPT(name) EXPORT Status name(void) { return OK; }
#define REFUSE(name) EXPORT Status name(void) { return ERROR; }
/* For the types of which there is no variable. */
#define EMPTY(name) EXPORT Status name(void *v, const void *references, size_t count) { return count ? ERROR : OK; }

/* Every variable is a double, so a value reference is an index. */
static inline Status get(const double *v, const uint32_t references[], size_t count, double values[]) {
    for (size_t i = 0; i < count; i++) values[i] = v[references[i]];
    return OK;
}

static inline Status set(double *v, const uint32_t references[], size_t count, const double values[]) {
    for (size_t i = 0; i < count; i++) v[references[i]] = values[i];
    return OK;
}

static inline Status step(Variables *v, double end) {
    v->time = end;
    v->y = v->u + 1;
    return OK;
}

#if FMI_VERSION == 2

EXPORT const char *fmi2GetTypesPlatform(void) { return "default"; }
EXPORT const char *fmi2GetVersion(void) { return "2.0"; }
EXPORT void *fmi2Instantiate(void) { return calloc(1, sizeof(Variables)); }
EXPORT void fmi2FreeInstance(void *v) { free(v); }
EXPORT Status fmi2Reset(Variables *v) { *v = start; return OK; }
EXPORT Status fmi2GetReal(void *v, const uint32_t at[], size_t count, double to[]) { return get(v, at, count, to); }
EXPORT Status fmi2SetReal(void *v, const uint32_t at[], size_t count, const double to[]) { return set(v, at, count, to); }
EXPORT Status fmi2DoStep(Variables *v, double time, double size) { return step(v, time + size); }

ACCEPT(fmi2SetDebugLogging) ACCEPT(fmi2SetupExperiment) ACCEPT(fmi2EnterInitializationMode)
ACCEPT(fmi2ExitInitializationMode) ACCEPT(fmi2Terminate)
EMPTY(fmi2GetInteger) EMPTY(fmi2GetBoolean) EMPTY(fmi2GetString)
EMPTY(fmi2SetInteger) EMPTY(fmi2SetBoolean) EMPTY(fmi2SetString)
REFUSE(fmi2GetFMUstate) REFUSE(fmi2SetFMUstate) REFUSE(fmi2FreeFMUstate) REFUSE(fmi2SerializedFMUstateSize)
REFUSE(fmi2SerializeFMUstate) REFUSE(fmi2DeSerializeFMUstate) REFUSE(fmi2GetDirectionalDerivative)
REFUSE(fmi2SetRealInputDerivatives) REFUSE(fmi2GetRealOutputDerivatives) REFUSE(fmi2CancelStep) REFUSE(fmi2GetStatus)
REFUSE(fmi2GetRealStatus) REFUSE(fmi2GetIntegerStatus) REFUSE(fmi2GetBooleanStatus) REFUSE(fmi2GetStringStatus)

#else

EXPORT const char *fmi3GetVersion(void) { return "3.0"; }
EXPORT void *fmi3InstantiateCoSimulation(void) { return calloc(1, sizeof(Variables)); }
EXPORT void *fmi3InstantiateModelExchange(void) { return NULL; }
EXPORT void *fmi3InstantiateScheduledExecution(void) { return NULL; }
EXPORT void fmi3FreeInstance(void *v) { free(v); }
EXPORT Status fmi3Reset(Variables *v) { *v = start; return OK; }
EXPORT Status fmi3GetFloat64(void *v, const uint32_t at[], size_t count, double to[]) { return get(v, at, count, to); }
EXPORT Status fmi3SetFloat64(void *v, const uint32_t at[], size_t count, const double to[]) { return set(v, at, count, to); }

EXPORT Status fmi3DoStep(Variables *v, double time, double size, bool is_final, bool *event_needed, bool *terminate,
                         bool *early, double *reached) {
    *event_needed = *terminate = *early = false;
    *reached = time + size;
    return step(v, *reached);
}

#define NONE_OF(type) EMPTY(fmi3Get##type) EMPTY(fmi3Set##type)

ACCEPT(fmi3SetDebugLogging) ACCEPT(fmi3EnterInitializationMode) ACCEPT(fmi3ExitInitializationMode) ACCEPT(fmi3Terminate)
NONE_OF(Float32) NONE_OF(Int8) NONE_OF(UInt8) NONE_OF(Int16) NONE_OF(UInt16) NONE_OF(Int32) NONE_OF(UInt32)
NONE_OF(Int64) NONE_OF(UInt64) NONE_OF(Boolean) NONE_OF(String) NONE_OF(Binary) NONE_OF(Clock)
NONE_OF(IntervalDecimal) NONE_OF(IntervalFraction) NONE_OF(ShiftDecimal) NONE_OF(ShiftFraction)
REFUSE(fmi3GetFMUState) REFUSE(fmi3SetFMUState) REFUSE(fmi3FreeFMUState) REFUSE(fmi3SerializedFMUStateSize)
REFUSE(fmi3SerializeFMUState) REFUSE(fmi3DeserializeFMUState) REFUSE(fmi3GetDirectionalDerivative)
REFUSE(fmi3GetAdjointDerivative) REFUSE(fmi3GetNumberOfVariableDependencies) REFUSE(fmi3GetVariableDependencies)
REFUSE(fmi3EnterConfigurationMode) REFUSE(fmi3ExitConfigurationMode) REFUSE(fmi3EnterEventMode)
REFUSE(fmi3EvaluateDiscreteStates) REFUSE(fmi3UpdateDiscreteStates) REFUSE(fmi3EnterContinuousTimeMode)
REFUSE(fmi3CompletedIntegratorStep) REFUSE(fmi3SetTime) REFUSE(fmi3SetContinuousStates) REFUSE(fmi3GetContinuousStates)
REFUSE(fmi3GetContinuousStateDerivatives) REFUSE(fmi3GetEventIndicators) REFUSE(fmi3GetNominalsOfContinuousStates)
REFUSE(fmi3GetNumberOfEventIndicators) REFUSE(fmi3GetNumberOfContinuousStates) REFUSE(fmi3EnterStepMode)
REFUSE(fmi3GetOutputDerivatives) REFUSE(fmi3ActivateModelPartition)

#endif
