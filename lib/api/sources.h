/* The texts that a kernel was made from, kept for as long as a message may have to quote them. */
#ifndef HY_API_SOURCES_H
#define HY_API_SOURCES_H

#include "python-frontend-c/frontend.h"

/* Parsed Python or the text of a module. It never changes, and is freed with its last reference. */
typedef struct HySharedSource HySharedSource;
typedef HY_LIST(HySharedSource *) HySources;

/* Takes the source. */
HySharedSource *hy_share_python(HySource *source);
/* Copies both. */
HySharedSource *hy_share_text(const char *file, const char *text, size_t length);
/* For what is to live as long as the source, before it is shared between threads. */
HyArena *hy_source_arena(HySharedSource *source);
HySharedSource *hy_source_retain(HySharedSource *source);
void hy_source_release(HySharedSource *source);

/* Retains the source, unless the list has it already. */
void hy_sources_add(HyArena *arena, HySources *sources, HySharedSource *source);
void hy_sources_release(HySources *sources);
/* NULL if no source has that line. */
const char *hy_sources_line(HyArena *arena, const HySources *sources, const char *file, int line);

/* A diagnostic that quotes its line. `file` may be NULL or empty, and column 0 is where the line's code begins. */
HyDiagnostic hy_sources_diagnostic(HyArena *arena, const HySources *sources, const char *file, int line, int column);

#endif
