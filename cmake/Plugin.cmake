# The dialect and the passes for a process that has MLIR as a shared library. What they need of MLIR, LLVM and the C++
# library stays undefined, for that process to supply, so an installation does not depend on any of them.

add_library(hybrid_mlir_plugin MODULE dialect/plugin.cpp)
target_include_directories(hybrid_mlir_plugin SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/dialect)
target_compile_options(hybrid_mlir_plugin PRIVATE $<TARGET_PROPERTY:hybrid_dialect,COMPILE_OPTIONS>)
add_dependencies(hybrid_mlir_plugin hybrid_compiler)
file(GLOB c_api_archives ${llvm_lib}/libMLIRCAPI*.a)
target_link_libraries(hybrid_mlir_plugin PRIVATE $<TARGET_FILE:hybrid_compiler> hybrid_dialect ${c_api_archives}
                      ${llvm_lib}/libPollyISL.a m)
target_link_options(hybrid_mlir_plugin PRIVATE $<$<CXX_COMPILER_ID:Clang>:-nostdlib++>
                    -Wl,--undefined=hybrid_private_opt,--version-script=${PROJECT_SOURCE_DIR}/cmake/plugin.map)
