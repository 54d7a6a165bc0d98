/* For the compiler's own mistakes. A user's gets a diagnostic instead. */
#ifndef HY_SUPPORT_ASSERT_H
#define HY_SUPPORT_ASSERT_H

/* Says where, and that it is a bug in hybrid, and ends the process: going on could give a wrong result. */
_Noreturn void hy_assertion_failed(const char *file, int line, const char *condition);

/* Checked in every build. */
#define HY_ASSERT(condition) ((condition) ? (void)0 : hy_assertion_failed(__FILE_NAME__, __LINE__, #condition))

#endif
