# cmake --install: the library and its header, the tools, pkg-config and CMake packages, and the static archives.

include(CMakePackageConfigHelpers)

set_target_properties(hybrid PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${tool_targets} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS hybrid ${tool_targets} hybrid_dialect hybrid_compiler)
install(DIRECTORY include/hybrid TYPE INCLUDE)
install(FILES dialect/registration.h dialect/HybridOps.h dialect/HybridOps.td
              ${PROJECT_BINARY_DIR}/dialect/HybridDialect.h.inc ${PROJECT_BINARY_DIR}/dialect/HybridOps.h.inc
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hybrid/dialect)

# Both packages find the tree from where they lie, so it can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hybrid.pc.in hybrid.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hybrid.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Hybrid)
configure_package_config_file(cmake/HybridConfig.cmake.in HybridConfig.cmake INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(HybridConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/HybridConfig.cmake ${PROJECT_BINARY_DIR}/HybridConfigVersion.cmake
        DESTINATION ${package_folder})
