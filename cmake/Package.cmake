# What a C project builds against: the headers, the runtime for translated code, and the CMake package.

include(CMakePackageConfigHelpers)

hybrid_glob(runtime_sources lib/runtime/*.c)
add_library(hybrid_runtime STATIC standalone/runtime.c ${runtime_sources})

# Writes the CMake package to `folder`, for a tree with its libraries two levels above that and its headers in
# `includes`, counted from the libraries. The package finds the tree from where it lies, so the tree can be moved.
function(hybrid_write_package folder includes)
  configure_file(cmake/HybridConfig.cmake.in ${folder}/HybridConfig.cmake @ONLY)
  write_basic_package_version_file(${folder}/HybridConfigVersion.cmake COMPATIBILITY SameMajorVersion)
endfunction()

# The build tree is laid out as the wheel is.
hybrid_write_package(${PROJECT_BINARY_DIR}/lib/cmake/Hybrid ../include)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/hybrid ${PROJECT_BINARY_DIR}/include/hybrid SYMBOLIC)
