# What a wheel holds: the package, with the library in hybrid/lib and the tools in hybrid/bin.

target_link_options(hybrid PRIVATE -static-libstdc++)

# A process must have one OpenMP runtime, as new as any of its users needs. So ours keeps its name, and is loaded only
# if neither the process nor the Python environment, whose `lib` is four folders up, has one.
if(HYBRID_SYSROOT)
  set(libgomp ${HYBRID_SYSROOT}/lib/libgomp.so.1)
else()
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libgomp.so.1 OUTPUT_VARIABLE libgomp
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
file(REAL_PATH ${libgomp} libgomp)
install(FILES ${libgomp} DESTINATION hybrid/lib/fallback RENAME libgomp.so.1)
set_target_properties(hybrid PROPERTIES INSTALL_RPATH "$ORIGIN/../../../..;$ORIGIN/fallback")

set_target_properties(${tool_targets} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(hybrid_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
install(TARGETS hybrid ${tool_targets} LIBRARY DESTINATION hybrid/lib RUNTIME DESTINATION hybrid/bin)
install(TARGETS hybrid_native DESTINATION hybrid)
install(FILES include/hybrid/custom_aot_extra.h DESTINATION hybrid/include)
install(FILES tools/launcher.py DESTINATION . RENAME _hybrid_launcher.py)

# For C projects. hybrid.h needs DLPack's header, which a machine with only Python lacks.
find_file(HYBRID_DLPACK_HEADER dlpack/dlpack.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)
install(TARGETS hybrid_runtime hybrid_mlir_plugin DESTINATION hybrid/lib)
install(DIRECTORY include/hybrid DESTINATION hybrid/include)
install(FILES ${HYBRID_DLPACK_HEADER} DESTINATION hybrid/include/dlpack)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake DESTINATION hybrid/lib)
