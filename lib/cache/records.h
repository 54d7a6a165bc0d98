/* Small records that outlast the process, beside the disk cache's code and under the same rules. Where the folder
 * cannot hold one, it lasts as long as the process. Nothing here fails; at worst there is no record. */
#ifndef HY_CACHE_RECORDS_H
#define HY_CACHE_RECORDS_H

#include "support/text.h"

#include <stdbool.h>

/* The content is in the arena, and a NUL follows it. */
bool hy_record_read(HyArena *arena, HyText subject, HyText *content);
/* The content must not be empty. */
void hy_record_write(HyArena *arena, HyText subject, HyText content);

#endif
