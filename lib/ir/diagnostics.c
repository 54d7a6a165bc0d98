#include "ir/diagnostics.h"

#include "dialect/shim.h"

#include "support/work.h"
#include <string.h>

struct HyHeldRemark {
  MlirLocation at;
  const char *text;
};

static _Thread_local HyHeldRemarks *held;

/* A name location that starts so holds an alias, and wraps the location with the source's name. */
static const char ALIAS[] = "step:";

static const char *own_name(MlirLocation location) {
  return mlirIdentifierStr(mlirLocationNameGetName(location)).data;
}

static bool is_alias(MlirLocation location) {
  return mlirLocationIsAName(location) && strncmp(own_name(location), ALIAS, strlen(ALIAS)) == 0;
}

static MlirLocation without_alias(MlirLocation location) {
  return is_alias(location) ? mlirLocationNameGetChildLoc(location) : location;
}

/* A fused loop stands for each of the loops that it was made from. */
static void emit_at_each(MlirLocation at, MlirDiagnosticSeverity severity, const char *text, HyArena *arena) {
  at = without_alias(at);
  if (severity != MlirDiagnosticRemark || !mlirLocationIsAFused(at)) {
    hy_emit_diagnostic(at, severity, text);
    return;
  }
  unsigned count = mlirLocationFusedGetNumLocations(at);
  MlirLocation *parts = HY_NEW(arena, MlirLocation, count);
  mlirLocationFusedGetLocations(at, parts);
  for (unsigned i = 0; i < count; i++)
    emit_at_each(parts[i], severity, text, arena);
}

__attribute__((format(printf, 4, 0))) static void emit(MlirLocation at, MlirDiagnosticSeverity severity,
                                                       const char *topic, const char *format, va_list arguments) {
  hy_shield_work();
  HyArena arena = {0};
  const char *text = hy_vformat(&arena, format, arguments);
  text = topic ? hy_format(&arena, "%s: %s", topic, text) : text;
  if (held && severity == MlirDiagnosticRemark) {
    HyHeldRemark remark = {at, hy_format(&held->arena, "%s", text)};
    HY_PUSH(&held->arena, &held->list, hy_copy(&held->arena, &remark, sizeof remark));
  } else {
    emit_at_each(at, severity, text, &arena);
  }
  hy_arena_free(&arena);
  hy_unshield_work();
}

void hy_hold_remarks(HyHeldRemarks *remarks) {
  held = remarks;
}

void hy_release_remarks(HyHeldRemarks *remarks, bool are_true) {
  held = NULL;
  HY_EACH (remark, remarks->list)
    if (are_true)
      emit_at_each((*remark)->at, MlirDiagnosticRemark, (*remark)->text, &remarks->arena);
  hy_arena_free(&remarks->arena);
}

void hy_error(MlirLocation at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  emit(at, MlirDiagnosticError, NULL, format, arguments);
  va_end(arguments);
}

void hy_warning(MlirLocation at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  emit(at, MlirDiagnosticWarning, NULL, format, arguments);
  va_end(arguments);
}

bool hy_explaining(MlirOperation op) {
  MlirOperation module = hy_enclosing(op, HY_BUILTIN_MODULE);
  return module.ptr && hy_has_attr(module, HY_ATTR_EXPLAIN);
}

void hy_remark(MlirOperation op, const char *topic, const char *format, ...) {
  if (!hy_explaining(op))
    return;
  va_list arguments;
  va_start(arguments, format);
  emit(mlirOperationGetLocation(op), MlirDiagnosticRemark, topic, format, arguments);
  va_end(arguments);
}

/* The location that a call site or a fusion wraps; null for any other. */
static MlirLocation unwrap(MlirLocation location) {
  if (mlirLocationIsACallSite(location))
    return mlirLocationCallSiteGetCallee(location);
  if (!mlirLocationIsAFused(location) || !mlirLocationFusedGetNumLocations(location))
    return (MlirLocation){NULL};
  HyArena arena = {0};
  MlirLocation *parts = HY_NEW(&arena, MlirLocation, mlirLocationFusedGetNumLocations(location));
  mlirLocationFusedGetLocations(location, parts);
  MlirLocation first = parts[0];
  hy_arena_free(&arena);
  return first;
}

const char *hy_location_name(MlirLocation location) {
  while (location.ptr && !mlirLocationIsAName(location = without_alias(location)))
    location = unwrap(location);
  return location.ptr ? own_name(location) : NULL;
}

const char *hy_location_alias(MlirLocation location) {
  while (location.ptr && !mlirLocationIsAName(location))
    location = unwrap(location);
  return location.ptr ? own_name(location) + (is_alias(location) ? strlen(ALIAS) : 0) : NULL;
}

MlirLocation hy_with_alias(HyArena *arena, MlirLocation location, const char *alias) {
  return mlirLocationNameGet(mlirLocationGetContext(location), hy_ref(hy_format(arena, "%s%s", ALIAS, alias)),
                             without_alias(location));
}

MlirLocation hy_unnamed(MlirLocation location) {
  MlirLocation inner = location;
  while (inner.ptr && !mlirLocationIsAFileLineColRange(inner))
    inner = mlirLocationIsAName(inner) ? mlirLocationNameGetChildLoc(inner) : unwrap(inner);
  return inner.ptr ? inner : mlirLocationUnknownGet(mlirLocationGetContext(location));
}

bool hy_location_place(MlirLocation location, const char **file, int *line, int *column) {
  location = hy_unnamed(location);
  if (!mlirLocationIsAFileLineColRange(location))
    return false;
  *file = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location)).data;
  *line = mlirLocationFileLineColRangeGetStartLine(location);
  *column = mlirLocationFileLineColRangeGetStartColumn(location);
  return true;
}

static const char *path_to(HyArena *arena, MlirLocation location, bool with_end) {
  if (mlirLocationIsAName(location))
    return path_to(arena, mlirLocationNameGetChildLoc(location), with_end);
  if (mlirLocationIsACallSite(location)) {
    const char *calls = path_to(arena, mlirLocationCallSiteGetCaller(location), false);
    return hy_format(arena, "%s%s", calls, path_to(arena, mlirLocationCallSiteGetCallee(location), with_end));
  }
  if (!mlirLocationIsAFileLineColRange(location))
    return "/0:0";
  const char *start = hy_format(arena, "/%d:%d", mlirLocationFileLineColRangeGetStartLine(location),
                                mlirLocationFileLineColRangeGetStartColumn(location) - 1);
  return !with_end ? start
                   : hy_format(arena, "%s:%d:%d", start, mlirLocationFileLineColRangeGetEndLine(location),
                               mlirLocationFileLineColRangeGetEndColumn(location) - 1);
}

const char *hy_location_path(HyArena *arena, MlirLocation location) {
  return path_to(arena, location, true);
}

const char *hy_tensor_name(HyArena *arena, MlirValue tensor) {
  MlirOperation declaration = hy_definer(tensor);
  const char *name = declaration.ptr ? hy_text_attr(declaration, HY_ATTR_NAME) : NULL;
  if (!name)
    name = hy_location_name(mlirValueGetLocation(tensor));
  if (name)
    return name;
  return declaration.ptr ? "a temporary" : hy_format(arena, "arg%d", (int)mlirBlockArgumentGetArgNumber(tensor));
}
