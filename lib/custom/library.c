#include "custom/library.h"

#include "api/error.h"
#include "api/shell.h"
#include "cache/cache.h"
#include "call/devices.h"

#include <llvm-c/blake3.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const char hy_aot_header[];
extern const unsigned hy_aot_header_size;

/* $1 is the source, and $2 the folder for everything else. */
#define COMMON " -O3 -I\"$2\" -MMD -MT library -MF \"$2/inputs\" -o \"$2/library.so\" \"$1\" "
#define AS_MINDSPORE " --use_fast_math --expt-relaxed-constexpr -D_GLIBCXX_USE_CXX11_ABI=0"
static const struct {
  const char *suffix, *command;
} compilers[] = {
    {".c", "exec ${CC:-cc} -shared -fPIC" COMMON "$CFLAGS $LDFLAGS -lm"},
    {".cc", "exec ${CXX:-c++} -shared -fPIC -std=gnu++17" COMMON "$CXXFLAGS $LDFLAGS"},
    {".cpp", "exec ${CXX:-c++} -shared -fPIC -std=gnu++17" COMMON "$CXXFLAGS $LDFLAGS"},
    {".cu", "exec ${CUDACXX:-nvcc} --shared -Xcompiler -fPIC -std=c++17" AS_MINDSPORE COMMON "$CUDAFLAGS"},
};
static const char *const settings[] = {"CC",        "CXX",     "CUDACXX", "CFLAGS",         "CXXFLAGS",
                                       "CUDAFLAGS", "LDFLAGS", "CPATH",   "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};

/* The loader takes a name that it knows for the same file, even one that has been rebuilt. Under a new spelling it
 * compares the files themselves. */
static hybrid_status load(HyArena *arena, const char *file, const char *path, HyUserLibrary *library) {
  static _Atomic unsigned loads;
  const char *name = strrchr(file, '/') + 1;
  HyText spelling = {.arena = arena};
  hy_append_bytes(&spelling, file, (size_t)(name - file));
  for (unsigned bits = loads++; bits; bits >>= 1)
    hy_append(&spelling, "%s", bits & 1 ? "./" : "/");
  hy_append(&spelling, "%s", name);
  library->handle = dlopen(spelling.data, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library->handle) {
    library->traits = hy_read_traits(file, library->handle);
    return HYBRID_OK;
  }
  const char *cause = dlerror();
  if (strncmp(cause, spelling.data, spelling.length) == 0)
    cause += spelling.length + strlen(": ");
  return hy_fail(HYBRID_RUNTIME_ERROR, "cannot load '%s': %s", path, cause);
}

hybrid_status hy_open_shared_library(const char *path, HyUserLibrary *library) {
  HyArena arena = {0};
  hybrid_status status = load(&arena, hy_format(&arena, "%s%s", strchr(path, '/') ? "" : "./", path), path, library);
  hy_arena_free(&arena);
  return status;
}

/* Inputs: the source and the user's headers, each as a path with its NUL and a hash, and then one more NUL. */

static void hash_file(HyArena *arena, const char *path, uint8_t *hash) {
  HyCode content = hy_read_file(arena, path);
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, content.data, content.size);
  llvm_blake3_hasher_finalize(&hasher, hash, HY_HASH_BYTES);
}

/* The next path in a rule of make's. Empty at the end. */
static const char *next_path(HyArena *arena, const char **cursor) {
  const char *at = *cursor;
  while (*at == ' ' || *at == '\t' || *at == '\n' || (at[0] == '\\' && at[1] == '\n'))
    at++;
  HyText path = {.arena = arena};
  for (; *at && *at != ' ' && *at != '\n'; at++) {
    at += (at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || (at[0] == '$' && at[1] == '$');
    hy_append_bytes(&path, at, 1);
  }
  *cursor = at;
  return hy_text_of(&path);
}

static HyText list_inputs(HyArena *arena, const char *folder) {
  HyText inputs = {.arena = arena};
  const char *rule = strchr(hy_read_file(arena, hy_format(arena, "%s/inputs", folder)).data, ':');
  const char *cursor = rule ? rule + 1 : "";
  for (const char *path = next_path(arena, &cursor); *path; path = next_path(arena, &cursor)) {
    if (strncmp(path, folder, strlen(folder)) == 0)
      continue;
    uint8_t hash[HY_HASH_BYTES];
    hash_file(arena, path, hash);
    hy_append_bytes(&inputs, path, strlen(path) + 1);
    hy_append_bytes(&inputs, hash, sizeof hash);
  }
  hy_append_bytes(&inputs, "", 1);
  return inputs;
}

/* What follows the inputs, or NULL if one of them has changed. */
static const char *skip_unchanged(HyArena *arena, const char *inputs) {
  for (; *inputs; inputs += strlen(inputs) + 1 + HY_HASH_BYTES) {
    uint8_t hash[HY_HASH_BYTES];
    hash_file(arena, inputs, hash);
    if (memcmp(hash, inputs + strlen(inputs) + 1, sizeof hash) != 0)
      return NULL;
  }
  return inputs + 1;
}

/* Building */

typedef struct Build {
  HyArena *arena;
  const char *path, *source; /* As the user gave it, and absolute. */
  const char *command, *folder, *library;
  HyText description;
  HyText entry; /* The inputs, then the library. */
} Build;

static hybrid_status compile(Build *build) {
  HyArena *arena = build->arena;
  const char *header = hy_format(arena, "%s/custom_aot_extra.h", build->folder);
  const char *log = hy_format(arena, "%s/log", build->folder);
  if (!hy_write_file(header, (HyCode){hy_aot_header, hy_aot_header_size}))
    return hy_fail(HYBRID_OS_ERROR, "cannot write '%s': %m", header);
  bool succeeded = hy_run_shell(build->command, build->source, build->folder, log);
  HyCode library = hy_read_file(arena, build->library);
  if (!succeeded || library.size == 0)
    return hy_fail(HYBRID_RUNTIME_ERROR, "cannot compile '%s':\n%s", build->path, hy_read_file(arena, log).data);
  build->entry = list_inputs(arena, build->folder);
  hy_append_bytes(&build->entry, library.data, library.size);
  return HYBRID_OK;
}

/* Leaves the library in the folder. */
static hybrid_status fetch_or_compile(Build *build) {
  HyCache cache;
  bool has_cache = hy_cache_open(build->arena, &cache);
  if (has_cache)
    hy_cache_choose(&cache, build->description);
  const char *bytes =
      has_cache && hy_cache_read(&cache, &build->entry) ? skip_unchanged(build->arena, build->entry.data) : NULL;
  if (bytes) {
    HyCode library = {bytes, build->entry.length - (size_t)(bytes - build->entry.data)};
    return hy_write_file(build->library, library) ? HYBRID_OK
                                                  : hy_fail(HYBRID_OS_ERROR, "cannot write '%s': %m", build->library);
  }
  hybrid_status status = compile(build);
  if (!status && has_cache)
    hy_cache_write(&cache, build->entry);
  return status;
}

/* The functions of one source file share one library, and so its global variables. */
typedef struct Built {
  const struct Built *next;
  const char *description, *inputs;
  HyUserLibrary library;
} Built;

static const Built *_Atomic all_built;

static void remember(const Build *build, HyUserLibrary library) {
  const char *end = skip_unchanged(build->arena, build->entry.data);
  if (!end)
    return;
  HyArena arena = {0};
  Built *built = HY_NEW(&arena, Built, 1);
  *built = (Built){all_built, hy_format(&arena, "%s", build->description.data),
                   hy_copy(&arena, build->entry.data, (size_t)(end - build->entry.data)), library};
  while (!atomic_compare_exchange_weak(&all_built, &built->next, built)) {
  }
}

static hybrid_status build_and_load(Build *build, HyUserLibrary *library) {
  HyArena *arena = build->arena;
  hy_append(&build->description, "%s\n%s\n", build->command, build->source);
  for (int i = 0; i < HY_COUNT(settings); i++) {
    const char *value = getenv(settings[i]);
    hy_append(&build->description, "%s\n", value ? value : "");
  }
  hy_append(&build->description, "%s", hy_read_file(arena, build->source).data);
  for (const Built *built = all_built; built; built = built->next)
    if (strcmp(built->description, build->description.data) == 0 && skip_unchanged(arena, built->inputs)) {
      *library = built->library;
      return HYBRID_OK;
    }
  const char *error = NULL;
  build->folder = hy_make_temporary_folder(arena, &error);
  if (!build->folder)
    return hy_fail(HYBRID_OS_ERROR, "%s", error);
  build->library = hy_format(arena, "%s/library.so", build->folder);
  hybrid_status status = fetch_or_compile(build);
  if (!status)
    status = load(arena, build->library, build->path, library);
  if (!status)
    remember(build, *library);
  hy_remove_folder(build->folder);
  return status;
}

static bool names_architecture(const char *flags) {
  return flags && (strstr(flags, "-arch") || strstr(flags, "-gencode") || strstr(flags, "--generate-code"));
}

static const char *command_for(HyArena *arena, const char *path) {
  const char *suffix = strrchr(path, '.');
  for (int i = 0; suffix && i < HY_COUNT(compilers); i++)
    if (strcmp(suffix, compilers[i].suffix) == 0)
      return strcmp(suffix, ".cu") == 0 && !names_architecture(getenv("CUDAFLAGS"))
                 ? hy_format(arena, "%s -arch=%s", compilers[i].command, hy_architecture_for(HY_NOWHERE))
                 : compilers[i].command;
  return NULL;
}

hybrid_status hy_open_user_library(const char *path, HyUserLibrary *library) {
  char *absolute = access(path, R_OK) == 0 ? realpath(path, NULL) : NULL;
  if (!absolute)
    return hy_fail(HYBRID_OS_ERROR, "cannot read '%s': %m", path);
  HyArena arena = {0};
  Build build = {&arena, path, absolute, command_for(&arena, path), .description = {.arena = &arena}};
  hybrid_status status = build.command ? build_and_load(&build, library) : load(&arena, absolute, path, library);
  hy_arena_free(&arena);
  free(absolute);
  return status;
}
