/* The C++ side of a user's aot library: the `AotExtra` object, and exceptions. */
#ifndef HY_CUSTOM_EXTRA_H
#define HY_CUSTOM_EXTRA_H

#include <hybrid/hybrid.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct HyExtra HyExtra;

/* The attributes are borrowed, and hold no typed scalars. NULL if there is no memory. */
HyExtra *hy_extra_create(const hybrid_attribute *attributes, size_t count);
/* Also deletes the user's kernel data. Accepts NULL. */
void hy_extra_destroy(HyExtra *extra);
const size_t *hy_extra_workspaces(const HyExtra *extra, size_t *count);
bool hy_extra_has_data(const HyExtra *extra);

/* Runs `body`. If that throws, it returns false and describes the exception in `message`. */
bool hy_catch(void (*body)(void *data), void *data, char *message, size_t capacity);
/* Calls a function that returns a std::vector, and so may throw. Gives the rank, and the sizes that fit. */
size_t hy_call_infer_shape(void *function, int *ndims, int64_t **shapes, HyExtra *extra,
                           int64_t shape[HYBRID_MAX_RANK]);

#ifdef __cplusplus
}
#endif

#endif
