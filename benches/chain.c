/* The limit for a master: a bare loop over a chain of `trivial` FMI 2 instances, with a binary log.
 *
 *     chain LIBRARY INSTANCES STEPS STEP LOG
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Value references. */
static const unsigned INPUT = 1, OUTPUT = 2;

static void *function(void *library, const char *name) {
    void *found = library ? dlsym(library, name) : NULL;
    if (found) return found;
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
}

int main(int count, char **arguments) {
    if (count != 6) return 2;
    void *library = dlopen(arguments[1], RTLD_NOW);
    long length = atol(arguments[2]), steps = atol(arguments[3]);
    double step = atof(arguments[4]);
    /* This FMU ignores the arguments of instantiation, and needs no initialisation. */
    void *(*instantiate)(void) = function(library, "fmi2Instantiate");
    int (*get)(void *, const unsigned *, size_t, double *) = function(library, "fmi2GetReal");
    int (*set)(void *, const unsigned *, size_t, const double *) = function(library, "fmi2SetReal");
    int (*do_step)(void *, double, double, int) = function(library, "fmi2DoStep");

    void **instances = calloc(length, sizeof *instances);
    double *row = calloc(length + 1, sizeof *row), *outputs = row + 1;
    FILE *log = fopen(arguments[5], "wb");
    if (!instances || !row || !log) return 1;
    setvbuf(log, malloc(1 << 16), _IOFBF, 1 << 16);
    for (long i = 0; i < length; i++) instances[i] = instantiate();

    int status = 0;
    for (long tick = 0;; tick++) {
        row[0] = tick * step;
        for (long i = 0; i < length; i++) status |= get(instances[i], &OUTPUT, 1, &outputs[i]);
        fwrite(row, sizeof *row, length + 1, log);
        if (tick == steps) break;
        for (long i = 1; i < length; i++) status |= set(instances[i], &INPUT, 1, &outputs[i - 1]);
        for (long i = 0; i < length; i++) status |= do_step(instances[i], row[0], step, 1);
    }
    return status || ferror(log) || fclose(log);
}
