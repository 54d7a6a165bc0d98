# cmake --install: the library and its header, the tools, pkg-config and CMake packages, and the static archives.

set_target_properties(hybrid PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${tool_targets} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS hybrid ${tool_targets} hybrid_runtime hybrid_dialect hybrid_compiler)
install(TARGETS hybrid_mlir_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/hybrid TYPE INCLUDE)
install(FILES dialect/registration.h dialect/HybridOps.h dialect/HybridOps.td
              ${PROJECT_BINARY_DIR}/dialect/HybridDialect.h.inc ${PROJECT_BINARY_DIR}/dialect/HybridOps.h.inc
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hybrid/dialect)

# Both packages find the tree from where they lie, so it can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hybrid.pc.in hybrid.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hybrid.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

hybrid_write_package(${PROJECT_BINARY_DIR}/installed/Hybrid ${lib_to_include})
install(DIRECTORY ${PROJECT_BINARY_DIR}/installed/Hybrid DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake)
