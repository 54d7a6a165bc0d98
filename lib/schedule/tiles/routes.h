#ifndef HY_SCHEDULE_TILES_ROUTES_H
#define HY_SCHEDULE_TILES_ROUTES_H

#include "schedule/tiles/tiling.h"

/* Given a staged factor and its extents, chooses which way its lines run and the quickest route that can bring it. */
void hy_choose_route(const HyTiling *tiling, HyStaged *staged);

#endif
