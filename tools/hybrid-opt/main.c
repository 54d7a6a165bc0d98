#include "api/tool_support.h"
#include "tools/common/files.h"

static const char overview[] = "runs passes on the hybrid dialect and the dialects below it.\n"
                               "\n"
                               "Examples:\n"
                               "  hybrid-opt kernel.mlir --convert-hybrid-to-affine\n"
                               "  hybrid-opt kernel.mlir --hybrid-cpu-pipeline --mlir-print-ir-after-all\n"
                               "  hybrid-opt kernel.mlir --hybrid-cpu-pipeline=\"cpu=x86-64-v4\" -o lowered.mlir\n";

int main(int argc, char **argv) {
  return hybrid_private_opt(argc, argv, overview, "hybrid-opt " HYBRID_VERSION, save_file);
}
