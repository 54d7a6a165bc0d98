#include "api/fork.h"

#include <pthread.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
/* Keeps new readers out while a fork waits, so that a busy compiler cannot starve it. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

static void before_fork(void) {
  pthread_mutex_lock(&gate);
  pthread_rwlock_wrlock(&lock);
}

static void after_fork_in_parent(void) {
  pthread_rwlock_unlock(&lock);
  pthread_mutex_unlock(&gate);
}

/* The child's thread has another id, so it cannot unlock what the parent's locked. */
static void after_fork_in_child(void) {
  pthread_rwlock_init(&lock, NULL);
  pthread_mutex_init(&gate, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void hy_block_fork(void) {
  if (depth++ > 0)
    return;
  pthread_mutex_lock(&gate);
  pthread_rwlock_rdlock(&lock);
  pthread_mutex_unlock(&gate);
}

void hy_allow_fork(void) {
  if (--depth == 0)
    pthread_rwlock_unlock(&lock);
}
