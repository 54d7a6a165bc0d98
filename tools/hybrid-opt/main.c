#include "api/tool_support.h"
#include "tools/common/files.h"
#include "tools/common/places.h"
#include "tools/common/report.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const char overview[] = "runs passes on the hybrid dialect and the dialects around it.\n"
                               "\n"
                               "Examples:\n"
                               "  hybrid-opt kernel.mlir --convert-hybrid-to-affine\n"
                               "  hybrid-opt kernel.mlir --hybrid-cpu-pipeline --mlir-print-ir-after-all\n"
                               "  hybrid-opt kernel.mlir --hybrid-cpu-pipeline=\"cpu=x86-64-v4\" -o lowered.mlir\n";

typedef __typeof__(hybrid_private_opt) Driver;

static bool names_a_plugin(char **arguments) {
  for (; *arguments; arguments++) {
    const char *name = *arguments + strspn(*arguments, "-");
    if (name > *arguments && (strstr(name, "load-pass-plugin") == name || strstr(name, "load-dialect-plugin") == name))
      return true;
  }
  return false;
}

/* A plugin binds to the shared MLIR, and cannot see the copy inside libhybrid.so. So this tool then runs on that MLIR
 * too, by way of our own plugin. NULL after an error. */
static Driver *driver_on_shared_mlir(void) {
  Place plugin;
  if (!dlopen(HYBRID_SHARED_MLIR, RTLD_LAZY | RTLD_GLOBAL) &&
      !dlopen(HYBRID_LLVM_LIBRARIES "/" HYBRID_SHARED_MLIR, RTLD_LAZY | RTLD_GLOBAL)) {
    fail("plugins need MLIR as a shared library, " HYBRID_SHARED_MLIR
         "; install it, or add its folder to LD_LIBRARY_PATH");
    return NULL;
  }
  void *ours = find_in_libraries("libhybrid_mlir_plugin.so", &plugin) ? dlopen(plugin.path, RTLD_LAZY) : NULL;
  const char *cause = ours ? NULL : dlerror();
  if (!ours)
    fail("cannot load libhybrid_mlir_plugin.so: %s", cause ? cause : "this installation lacks it");
  return ours ? (Driver *)dlsym(ours, "hybrid_private_opt") : NULL;
}

int main(int argc, char **argv) {
  Driver *driver = names_a_plugin(argv) ? driver_on_shared_mlir() : hybrid_private_opt;
  return driver ? driver(argc, argv, overview, "hybrid-opt " HYBRID_VERSION, save_file) : EXIT_FAILURE;
}
