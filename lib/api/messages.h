/* What MLIR and the passes say during one piece of work. */
#ifndef HY_API_MESSAGES_H
#define HY_API_MESSAGES_H

#include "api/sources.h"

#include <hybrid/hybrid.h>
#include <mlir-c/Diagnostics.h>

typedef struct HyMessage {
  MlirDiagnosticSeverity severity;
  const char *file, *name; /* Empty if the location has none. */
  int line, column;
  const char *text;
} HyMessage;

/* Set `arena`, which holds all the text, and leave the rest zero. */
typedef struct HyMessages {
  HyArena *arena;
  HY_LIST(HyMessage) list; /* In order, without repeats. A note follows its error. */
  MlirDiagnosticHandlerID handler;
} HyMessages;

void hy_messages_listen(HyMessages *messages, MlirContext context);
void hy_messages_stop(HyMessages *messages, MlirContext context);

/* Records the errors as the thread's failure. */
hybrid_status hy_messages_fail(HyMessages *messages, const HySources *sources, hybrid_status status);
void hy_messages_warn(HyMessages *messages, const HySources *sources, const hybrid_compile_options *options);

#endif
