/* The oracle for C. Link stridewise::c, which also has every function of <stridewise/algebra/c/layout.h>.
 *
 * Both functions may be called from any thread, and neither throws. docs/oracle.md lists the requests. */
#ifndef STRIDEWISE_ORACLE_H
#define STRIDEWISE_ORACLE_H

#include <stridewise/algebra/c/layout.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The JSON answer to a JSON request, or {"error": ...}. Null only if memory runs out. Release it with stridewise_free.
 */
char* stridewise_answer(const char* request);
void stridewise_free(char* answer);

#ifdef __cplusplus
}
#endif

#endif
