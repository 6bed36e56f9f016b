/* FMI 2's logger takes a printf format and its arguments, and stable Rust cannot define a variadic function. */

#include <stdarg.h>
#include <stdio.h>

void simbraid_fmu_log(void *environment, int status, const char *category, const char *message);

void simbraid_fmu_log_formatted(void *environment, const char *instance, int status, const char *category,
                                const char *format, ...) {
    char message[4096] = "";
    va_list arguments;
    (void)instance;
    va_start(arguments, format);
    if (format) vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    simbraid_fmu_log(environment, status, category, message);
}
