#include "export/manifest.h"

#include <string.h>

static void add(HyText *manifest, const char *field) {
  hy_append_bytes(manifest, field, strlen(field) + 1);
}

static void add_number(HyText *manifest, int number) {
  add(manifest, hy_format(manifest->arena, "%d", number));
}

static void add_parameter(HyText *manifest, const HyFormal *formal) {
  HyText type = {.arena = manifest->arena};
  hy_append_argument(&type, &formal->type);
  if (formal->slot >= 0)
    add(manifest, formal->is_written ? "written" : "read");
  else
    add(manifest, formal->type.kind == HY_ARGUMENT_CONSTANT ? "fixed" : "default");
  add(manifest, formal->name);
  add(manifest, type.data);
}

void hy_add_to_manifest(HyText *manifest, const HyPrototype *prototype, const char *name, const char *symbol,
                        bool is_for_gpu) {
  if (!manifest->length)
    add(manifest, HY_MANIFEST_FORMAT);
  const char *const fields[] = {"kernel", name, symbol, is_for_gpu ? "cuda" : "cpu", prototype->file};
  for (int i = 0; i < HY_COUNT(fields); i++)
    add(manifest, fields[i]);
  add_number(manifest, prototype->line);
  add(manifest, prototype->returns_tuple ? "tuple" : "single");
  HY_EACH (formal, prototype->formals)
    add_parameter(manifest, formal);
  HY_EACH (result, prototype->results) {
    add(manifest, "result");
    add(manifest, hy_dtype_name(result->dtype));
    add_number(manifest, result->rank);
    add_number(manifest, result->argument);
    add_number(manifest, result->same_as);
    if (result->role == HY_RETURNS_SCALAR || result->role == HY_RETURNS_WEAK)
      add(manifest, result->role == HY_RETURNS_WEAK ? "number" : "scalar");
    if (result->role == HY_RETURNS_SHAPE)
      add(manifest, "shape");
    if (result->cut_to) {
      add(manifest, "cut");
      add_number(manifest, result->cut_to);
    }
  }
}
