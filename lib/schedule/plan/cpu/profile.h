/* What the cost model needs to know about a loop nest. */
#ifndef HY_SCHEDULE_PLAN_CPU_PROFILE_H
#define HY_SCHEDULE_PLAN_CPU_PROFILE_H

#include "ir/access.h"
#include "ir/loop.h"
#include "target/cpu.h"

enum { HY_MOST_LEVELS = 60, HY_NO_LEVEL = -1 };

typedef uint64_t HyLevelSet;

static inline bool hy_has_level(HyLevelSet set, int level) {
  return level >= 0 && (set >> level & 1);
}

/* One loop. */
typedef struct HyLevel {
  MlirOperation loop;
  int parent;
  double trips;
  HyLevelSet around; /* Itself and the loops that hold it. */
  HyLevelSet bounds_follow;
  bool is_guessed; /* Its trips are. */
  double latency;  /* The cycles that an iteration must wait for the one before. */
  int scalars;     /* Those that it carries. */
  int widest_bits; /* Of the values that change with it. */
} HyLevel;

/* One operation that costs something. */
typedef struct HyWork {
  MlirOperation op;
  int level; /* Its loop, or the outer one to which it can be hoisted. */
  HyLevelSet around;
  HyLevelSet follows;   /* The loops whose iterations change it. */
  HyLevelSet masked_by; /* For the blend after a branch: it is needed only in lanes along one of these loops. */
  double weight;
  bool needs_register; /* It makes a value that is neither loaded nor accumulated at once. */
  bool is_access;
  HyAccess access;
  double bytes;    /* Of an element. A word that lies in memory as it is counts as one. */
  double *strides; /* In elements, for each level. */
  double tensor_bytes;
  bool is_nearby;                     /* An earlier access of its kind, a few iterations away, brings its lines in. */
  bool shares_lines;                  /* One is a few elements away. */
  HyLevelSet repeated;                /* The loops whose next iteration loads the same element by another operation. */
  bool copyable;                      /* A load that could read from a copy made before the nest. */
  double copied_bytes, copied_weight; /* Of an element of that copy, and of the other work that goes into it. */
  const struct HyWork *lead;          /* For such other work: the load whose copy would take it over. */
  bool is_common_term;                /* A dot product that has a sum of its own wherever rows share it. */
} HyWork;

/* The levels are in source order, and the first `band` of them are a perfect nest of free loops. */
typedef struct HyProfile {
  const HyCpu *cpu;
  HY_LIST(HyLevel) levels;
  HY_LIST(HyWork) work;
  int band;
  int operations;       /* But for guards, which mostly fold. */
  bool is_scan;         /* Lanes along the top loop compute prefixes. */
  double merges;        /* The share of its runs after which a reducing top loop merges its lanes. */
  HyLevelSet bounded;   /* The loops on which the bounds of others depend. */
  HyLevelSet irregular; /* Those of them that the bounds do not simply follow. */
  HyLevelSet guarded;   /* Those whose variable is compared with a border. */
  HyLevelSet divergent; /* Those on which a branch depends in any other way. */
  HyLevelSet parted;    /* Those of them whose branch does more than accumulate. */
} HyProfile;

/* False if the nest has too many loops. */
bool hy_profile(HyArena *arena, const HyCpu *cpu, MlirOperation top, int band, HyProfile *profile);

/* The band's loops that do not move an access, and how many iterations they have together. */
HyLevelSet hy_reusing_levels(const HyProfile *profile, const HyWork *work);
double hy_trips_of(const HyProfile *profile, HyLevelSet levels);

#endif
