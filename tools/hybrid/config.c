#include "tools/hybrid/config.h"

#include "tools/common/options.h"
#include "tools/common/places.h"
#include "tools/common/report.h"

#include <stdio.h>

static const char help[] = "Prints where the parts of this installation are.\n"
                           "\n"
                           "Usage: hybrid config OPTION...\n"
                           "\n"
                           "Options:\n"
                           "  --cflags       A C compiler's flags for <hybrid/hybrid.h> and <hybrid/runtime.h>\n"
                           "  --libs         A linker's flags for either\n"
                           "  --cmake-dir    The folder to give CMake as Hybrid_DIR\n"
                           "  --mlir-plugin  The plugin that gives mlir-opt 22 the dialect and the passes\n"
                           "\n"
                           "Example:\n"
                           "  cc backend.c $(hybrid config --cflags --libs)\n";

bool print_configuration(char **arguments) {
  bool cflags = false, libs = false, cmake = false, plugin = false;
  const Option options[] = {{"--cflags", .flag = &cflags},
                            {"--libs", .flag = &libs},
                            {"--cmake-dir", .flag = &cmake},
                            {"--mlir-plugin", .flag = &plugin},
                            {0}};
  Words operands = {0};
  if (!parse_options(arguments, help, options, &operands))
    return false;
  if (operands.count || !(cflags || libs || cmake || plugin))
    return fail("give some of --cflags, --libs, --cmake-dir and --mlir-plugin");
  Place headers, libraries, package, module;
  if ((cflags && !find_in_headers("hybrid/..", &headers)) || (libs && !find_in_libraries("cmake/..", &libraries)) ||
      (cmake && !find_in_libraries("cmake/Hybrid", &package)))
    return fail("this installation is not complete");
  if (plugin && !find_in_libraries("libhybrid_mlir_plugin.so", &module))
    return fail("this installation was built without the plugin");
  if (cflags)
    printf("-I%s%s", headers.path, libs ? " " : "\n");
  /* A program takes from each library only what it uses. */
  if (libs)
    printf("-L%s -Wl,-rpath,%s -Wl,--push-state,--as-needed -lhybrid -lhybrid_runtime -lgomp -lm -Wl,--pop-state\n",
           libraries.path, libraries.path);
  if (cmake)
    puts(package.path);
  if (plugin)
    puts(module.path);
  return true;
}
