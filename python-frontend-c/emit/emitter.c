/* Errors, limits, locations and the types report. */
#include "python-frontend-c/emit/emitter.h"

enum { MOST_ERRORS = 20, MOST_NOTES = 10, MOST_WORK = 4000000 };

static void add_error(HyEmitter *e, const HyNode *node, const char *error, const char *message) {
  HyPassState *pass = &e->pass;
  node = node ? node : pass->node;
  hy_diagnose(&pass->diagnostics, error, pass->frame->function->source, node->start, node->end, message);
  int notes = 0;
  for (const HyFrame *frame = pass->frame; frame->caller && notes < MOST_NOTES; frame = frame->caller) {
    if (frame->host_offset)
      continue;
    hy_diagnose(&pass->diagnostics, "note", frame->caller->function->source, frame->call->start, frame->call->end,
                hy_format(&pass->arena, "in this call of '%s'", hy_function_name(frame->function)));
    notes++;
  }
}

bool hy_is_reporting(const HyEmitter *e, const HyNode *node) {
  return !e->pass.is_stopped && !e->pass.quiet && e->pass.reported.count < MOST_ERRORS &&
         !hy_map_get(&e->pass.reported, node);
}

__attribute__((format(printf, 4, 0))) static void refuse(HyEmitter *e, const HyNode *node, const char *error,
                                                         const char *format, va_list arguments) {
  HyPassState *pass = &e->pass;
  node = node ? node : pass->node;
  if (!hy_is_reporting(e, node))
    return;
  hy_map_put(&pass->arena, &pass->reported, node, node);
  add_error(e, node, error, hy_vformat(&pass->arena, format, arguments));
}

HyObject hy_refuse(HyEmitter *e, const HyNode *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  refuse(e, node, "ValueError", format, arguments);
  va_end(arguments);
  return HY_FAILED;
}

HyObject hy_refuse_type(HyEmitter *e, const HyNode *node, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  refuse(e, node, "TypeError", format, arguments);
  va_end(arguments);
  return HY_FAILED;
}

HyObject hy_refuse_as(HyEmitter *e, const char *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  refuse(e, NULL, error, format, arguments);
  va_end(arguments);
  return HY_FAILED;
}

HyObject hy_refuse_object(HyEmitter *e, const HyObject *object, const char *wanted) {
  if (hy_failed(*object))
    return HY_FAILED;
  const char *spelling = hy_spell(e, object);
  const char *subject = spelling[0] == '.' ? "this" : hy_format(&e->pass.arena, "'%s'", spelling);
  return hy_refuse(e, hy_node_of(e, object), "%s is %s, but %s is needed here", subject,
                   hy_describe_object(&e->pass.arena, object), wanted);
}

HyObject hy_give_up(HyEmitter *e, const HyNode *node, const char *message) {
  if (!e->pass.is_stopped)
    add_error(e, node, "ValueError", message);
  e->pass.is_stopped = true;
  return HY_FAILED;
}

bool hy_spend(HyEmitter *e, int64_t work) {
  if (work > MOST_WORK - e->pass.work)
    hy_give_up(e, NULL, "the kernel is past the limit of 4,000,000 operations after inlining and unrolling");
  else if (hy_stack_is_low(&e->stack))
    hy_give_up(e, NULL, "this is nested too deeply");
  else
    e->pass.work += (int)work;
  return !e->pass.is_stopped;
}

const HyNode *hy_node_of(const HyEmitter *e, const HyObject *object) {
  return object->source == e->pass.frame->function->source ? object->node : NULL;
}

const char *hy_spell(HyEmitter *e, const HyObject *object) {
  return hy_spell_object(&e->pass.arena, object);
}

int hy_line_of(const HyEmitter *e, const HyNode *node) {
  return hy_source_place(e->pass.frame->function->source, node->start).line;
}

MlirLocation hy_node_location(HyEmitter *e, const HyNode *node) {
  const HyFrame *frame = e->pass.frame;
  HyPlace place = hy_source_place(frame->function->source, node->start);
  HyPlace end = hy_source_place(frame->function->source, node->end);
  MlirLocation location =
      mlirLocationFileLineColRangeGet(e->request->context, hy_ref(frame->function->source->file), (unsigned)place.line,
                                      (unsigned)place.column + 1, (unsigned)end.line, (unsigned)end.column + 1);
  return frame->call_location.ptr ? mlirLocationCallSiteGet(location, frame->call_location) : location;
}

HyBuilder *hy_here(HyEmitter *e) {
  if (e->pass.located_node != e->pass.node)
    e->pass.builder.location = hy_node_location(e, e->pass.node);
  e->pass.located_node = e->pass.node;
  return &e->pass.builder;
}

HyBuilder hy_here_named(HyEmitter *e, const char *name) {
  HyBuilder b = *hy_here(e);
  b.location = mlirLocationNameGet(b.context, hy_ref(name), b.location);
  return b;
}

static HyPath *child(HyEmitter *e, HyPath *parent, const void *key) {
  HyPath *path = hy_map_get(&parent->children, key);
  if (!path) {
    path = HY_NEW(&e->arena, HyPath, 1);
    hy_map_put(&e->arena, &parent->children, key, path);
  }
  return path;
}

HyPath *hy_child_path(HyEmitter *e, const HyNode *node, int iteration) {
  HyPath *path = child(e, e->pass.path, node);
  if (iteration >= 0)
    path = child(e, path, (const void *)((uintptr_t)iteration + 1));
  if (!path->text && e->request->report_types) {
    HyPlace place = hy_source_place(e->pass.frame->function->source, node->start);
    path->text = iteration >= 0 ? hy_format(&e->arena, "%s/#%d", e->pass.path->text, iteration)
                                : hy_format(&e->arena, "%s/%d:%d", e->pass.path->text, place.line, place.column);
  }
  return path;
}

void *hy_path_slot(HyEmitter *e, HyPath *path, const void *key, size_t bytes) {
  void *slot = hy_map_get(&path->slots, key);
  if (!slot) {
    slot = hy_alloc(&e->arena, bytes);
    hy_map_put(&e->arena, &path->slots, key, slot);
  }
  return slot;
}

void hy_learn(HyEmitter *e, bool *fact) {
  e->pass.must_repeat |= !*fact;
  *fact = true;
}

void hy_report_types(HyEmitter *e, HySiteKind site, const HyNode *node, const HyObject *value) {
  if (!e->request->report_types || e->pass.quiet)
    return;
  HyPlace start = hy_source_place(e->pass.frame->function->source, node->start);
  HyPlace end = hy_source_place(e->pass.frame->function->source, node->end);
  HyObjects numbers = {0};
  hy_collect_numbers(e, value, &numbers);
  for (int leaf = 0; leaf < numbers.count; leaf++) {
    HyNumberType type = numbers.items[leaf].type;
    HY_PUSH(&e->pass.arena, &e->pass.types,
            (HyTypeEntry){site, e->pass.path->text, start.line, start.column, end.line, end.column, leaf, type.dtype,
                          type.is_weak});
  }
}
