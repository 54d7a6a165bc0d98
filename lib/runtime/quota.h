/* How much processor time the process's control groups allow it. */
#ifndef HY_RUNTIME_QUOTA_H
#define HY_RUNTIME_QUOTA_H

/* The tightest quota of its group and those above, of either version, in processors and rounded up; 0 if there is none.
 * `root` stands before each path, and is "" for the real files. */
int hy_processor_quota(const char *root);

#endif
