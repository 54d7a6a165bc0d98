#include "api/tool_support.h"

#include "dialect/shim.h"
#include "dialect/standard.h"
#include "pipeline/registry.h"

int hybrid_private_opt(int argc, char **argv, const char *overview, const char *version,
                       bool (*save)(const char *path, const void *data, size_t bytes)) {
  mlirRegisterHybridPasses();
  hy_register_more_upstream_passes();
  MlirDialectRegistry registry = hy_registry_create();
  hy_register_standard_dialects(registry);
  int status = hy_run_opt(argc, argv, registry, overview, version, save);
  mlirDialectRegistryDestroy(registry);
  return status;
}
