/* A polynomial of the input, for algebraic loops. */
#include "gain.h"

static void evaluate(Variables *v) { v->y = v->square * v->u * v->u + v->k * v->u + v->c; }

const Behaviour behaviour = {.evaluate = evaluate};
