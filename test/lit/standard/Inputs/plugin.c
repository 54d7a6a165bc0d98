/* A user's plugin. It registers a pass that hybrid-opt lacks, in the MLIR that it is linked with. */
#include <stdint.h>

typedef struct PassPluginLibraryInfo {
  uint32_t version;
  const char *name, *release;
  void (*register_passes)(void);
} PassPluginLibraryInfo;

void mlirRegisterConversionConvertMathToFuncs(void);

PassPluginLibraryInfo mlirGetPassPluginInfo(void) {
  return (PassPluginLibraryInfo){1, "users", "1", mlirRegisterConversionConvertMathToFuncs};
}
