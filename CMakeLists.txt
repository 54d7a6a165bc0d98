cmake_minimum_required(VERSION 3.25)
project(Hybrid VERSION 0.1.0 DESCRIPTION "A compiler for tensor operators written as plain Python loops" LANGUAGES C CXX)

option(HYBRID_PYTHON "Build the Python package" ON)
option(HYBRID_WHEEL "Build for a wheel: link what a bare machine lacks, and install as a Python package" OFF)
set(HYBRID_SYSROOT "" CACHE PATH "A conda environment with an older glibc to link against")
option(HYBRID_SANITIZE "Compile our C with ASan and UBSan, and build the fuzzers; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Assertions stay on: the code that is tested is the code that ships, and the wheel's build reuses it through ccache.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

include(GNUInstallDirs)
include(cmake/LLVM.cmake)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

if(HYBRID_SANITIZE)
  # The runtime is shared so that Python can preload it.
  set(sanitizers -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer)
  file(GLOB CMAKE_BUILD_RPATH ${llvm_lib}/clang/22/lib/*)
  add_link_options(-fsanitize=address,undefined -shared-libsan)
endif()

set(c_flags -Wall -Wextra -Wmissing-prototypes -Wno-missing-field-initializers ${sanitizers})
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>" -ffunction-sections -fdata-sections)
add_compile_definitions(_GNU_SOURCE "$<$<COMPILE_LANGUAGE:C>:HYBRID_VERSION=\"${PROJECT_VERSION}\">")
add_link_options(${HYBRID_USE_LLD} -Wl,--gc-sections)
include_directories(include lib .)
if(HYBRID_SYSROOT)
  include(cmake/OldGlibc.cmake)
endif()

function(hybrid_glob variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

add_subdirectory(dialect)

hybrid_glob(compiler_sources lib/*.c python-frontend-c/*.c)
add_library(hybrid_compiler STATIC ${compiler_sources})
include(cmake/RuntimeBitcode.cmake)
include(cmake/Custom.cmake)
target_link_libraries(hybrid_compiler PUBLIC hybrid_llvm_headers hybrid_dialect hybrid_llvm)

file(CONFIGURE OUTPUT nothing.c CONTENT "#include <hybrid/hybrid.h>\n") # A target needs a source of its own.
add_library(hybrid SHARED ${PROJECT_BINARY_DIR}/nothing.c)
target_link_libraries(hybrid PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,hybrid_compiler>)
target_link_options(hybrid PRIVATE -Wl,-z,defs,--build-id,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(hybrid PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

include(cmake/Package.cmake)
include(cmake/Plugin.cmake)
add_subdirectory(tools)
if(HYBRID_PYTHON)
  include(cmake/Python.cmake)
endif()
if(HYBRID_WHEEL)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
  add_subdirectory(test)
endif()
