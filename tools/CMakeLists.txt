file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX MATCH "^[0-9]+\\.[0-9]+" llvm_series ${llvm_version})
add_compile_definitions(HYBRID_BIN_TO_LIB="${bin_to_lib}" HYBRID_BIN_TO_INCLUDE="${bin_to_include}"
                        HYBRID_LLVM_LIBRARIES="${llvm_lib}" HYBRID_SHARED_MLIR="libMLIR.so.${llvm_series}")

hybrid_glob(common_sources common/*.c)
add_library(hybrid_tools_common STATIC ${common_sources})
target_link_libraries(hybrid_tools_common PUBLIC hybrid m ${CMAKE_DL_LIBS})

foreach(tool hybrid hybrid-opt hybrid-translate)
  hybrid_glob(sources ${tool}/*.c)
  add_executable(${tool}-tool ${sources})
  set_target_properties(${tool}-tool PROPERTIES OUTPUT_NAME ${tool})
  target_link_libraries(${tool}-tool PRIVATE hybrid_tools_common)
  list(APPEND tool_targets ${tool}-tool)
endforeach()
set(tool_targets ${tool_targets} PARENT_SCOPE)
