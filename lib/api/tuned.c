/* There are two kinds of record. One for each name lists the shapes that were tuned, so that an untuned kernel looks no
 * further. One for each program holds the line of its `def` and then its schedule. */
#include "api/tuned.h"

#include "cache/records.h"
#include "ir/diagnostics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHAPES = 1024 };

static uint64_t mix(uint64_t digest, int64_t number) {
  digest = (digest ^ (uint64_t)number) * UINT64_C(0x9E3779B97F4A7C15);
  return digest ^ (digest >> 32);
}

uint64_t hy_shape_digest(const hybrid_value *values, size_t count) {
  uint64_t digest = 1;
  for (const hybrid_value *value = values; count > 0; value++, count--) {
    if (value->kind == HYBRID_VALUE_INT)
      digest = mix(digest, value->as.integer);
    for (int axis = 0; value->kind == HYBRID_VALUE_TENSOR && axis < value->as.tensor->ndim; axis++)
      digest = mix(digest, value->as.tensor->shape[axis]);
  }
  return digest;
}

static HyText subject_for_name(HyArena *arena, const char *name) {
  HyText subject = {.arena = arena};
  hy_append(&subject, "the tuned shapes of %s", name);
  return subject;
}

HyShapeDigests hy_tuned_shapes(HyArena *arena, const char *name) {
  HyText content;
  if (!hy_record_read(arena, subject_for_name(arena, name), &content))
    return (HyShapeDigests){0};
  int count = (int)(content.length / sizeof(uint64_t));
  return (HyShapeDigests){hy_copy(arena, content.data, content.length), count, count};
}

bool hy_is_among_shapes(HyShapeDigests shapes, const hybrid_value *values, size_t count) {
  uint64_t digest = shapes.count ? hy_shape_digest(values, count) : 0;
  HY_EACH (shape, shapes)
    if (*shape == digest)
      return true;
  return false;
}

static void add_shape(HyArena *arena, const char *name, uint64_t shape) {
  HyText content = {.arena = arena};
  hy_append_bytes(&content, &shape, sizeof shape);
  HyShapeDigests earlier = hy_tuned_shapes(arena, name);
  for (int i = 0; i < earlier.count && i < MOST_SHAPES; i++)
    if (earlier.items[i] != shape)
      hy_append_bytes(&content, &earlier.items[i], sizeof shape);
  hy_record_write(arena, subject_for_name(arena, name), content);
}

/* A schedule names loops by their variables and lines, so those count. The file's name and the kernel's place in it do
 * not, or an edit further up would lose the tuning. */
static HyText subject_for_program(HyJob *job) {
  HyText subject = hy_job_print(job, false);
  hy_append(&subject, "\n%s\n", hy_cpu_identity(&job->arena, &job->cpu));
  HyOps ops = hy_collect(&job->arena, hy_job_function(job), NULL);
  HY_EACH (op, ops) {
    MlirLocation location = mlirOperationGetLocation(*op);
    const char *name = hy_location_name(location);
    int line = 0;
    if (hy_location_place(location, &(const char *){NULL}, &line, &(int){0}))
      hy_append(&subject, "%s:%d ", name ? name : "", line - job->program->prototype->line);
  }
  return subject;
}

/* Each line number follows a colon. 0 stands for no line. */
static const char *move_lines(HyArena *arena, const char *schedule, long by) {
  HyText moved = {.arena = arena};
  for (const char *colon; (colon = strchr(schedule, ':')) != NULL;) {
    char *end = NULL;
    long line = isdigit((unsigned char)colon[1]) ? strtol(colon + 1, &end, 10) : 0;
    hy_append_bytes(&moved, schedule, (size_t)(colon + 1 - schedule));
    if (line)
      hy_append(&moved, "%ld", line + by);
    schedule = line ? end : colon + 1;
  }
  hy_append(&moved, "%s", schedule);
  return moved.data;
}

const char *hy_tuned_schedule(HyJob *job) {
  HyText content;
  if (!hy_tuned_shapes(&job->arena, job->program->prototype->name).count ||
      !hy_record_read(&job->arena, subject_for_program(job), &content))
    return NULL;
  char *end = NULL;
  long line = strtol(content.data, &end, 10);
  return *end ? move_lines(&job->arena, end + 1, job->program->prototype->line - line) : NULL;
}

void hy_remember_schedule(HyJob *job, const char *schedule, uint64_t shape) {
  HyText content = {.arena = &job->arena};
  hy_append(&content, "%d", job->program->prototype->line);
  if (schedule)
    hy_append(&content, "\n%s", schedule);
  hy_record_write(&job->arena, subject_for_program(job), content);
  add_shape(&job->arena, job->program->prototype->name, shape);
}
