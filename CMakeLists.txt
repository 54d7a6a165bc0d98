cmake_minimum_required(VERSION 3.25)
project(Hybrid VERSION 0.1.0 DESCRIPTION "A compiler for tensor operators written as plain Python loops" LANGUAGES C CXX)

option(HYBRID_PYTHON "Build the Python package" ON)
set(HYBRID_C_FLAGS "" CACHE STRING "Flags for compiling and linking our C alone, such as sanitizers")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/LLVM.cmake)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

separate_arguments(extra_c_flags UNIX_COMMAND "${HYBRID_C_FLAGS}")
set(c_flags -Wall -Wextra -Wmissing-prototypes -Wno-missing-field-initializers ${extra_c_flags})
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>" -ffunction-sections -fdata-sections)
add_compile_definitions(_GNU_SOURCE "$<$<COMPILE_LANGUAGE:C>:HYBRID_VERSION=\"${PROJECT_VERSION}\">")
add_link_options(${extra_c_flags} ${HYBRID_USE_LLD} -Wl,--gc-sections)
include_directories(include lib .)

function(hybrid_glob variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

add_subdirectory(dialect)

hybrid_glob(compiler_sources lib/*.c python-frontend-c/*.c)
add_library(hybrid_compiler OBJECT ${compiler_sources})
target_link_libraries(hybrid_compiler PUBLIC hybrid_llvm_headers)

add_library(hybrid SHARED)
target_link_libraries(hybrid PRIVATE hybrid_compiler hybrid_dialect hybrid_llvm)
target_link_options(hybrid PRIVATE -Wl,--build-id -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(hybrid PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(hybrid PRIVATE -Wl,-z,lazy)

add_subdirectory(tools)
if(HYBRID_PYTHON)
  include(cmake/Python.cmake)
endif()
add_subdirectory(test)
