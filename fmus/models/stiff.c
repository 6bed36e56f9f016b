/* Robertson's three reactions (1966), whose rates span nine orders of magnitude. */
#include "stiff.h"

static void evaluate(Variables *v) {
    double slow = 0.04 * v->a, fast = 1e4 * v->b * v->c, fastest = 3e7 * v->b * v->b;
    v->der_a = fast - slow;
    v->der_b = slow - fast - fastest;
    v->der_c = fastest;
}

const Behaviour behaviour = {.substep = 2e-4, .evaluate = evaluate};
