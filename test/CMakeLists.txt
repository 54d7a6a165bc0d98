configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)
add_custom_target(check-lit COMMAND ${llvm_bin}/lit -sv ${CMAKE_CURRENT_BINARY_DIR}/lit USES_TERMINAL)
add_dependencies(check-lit ${tool_targets} hybrid_runtime hybrid_mlir_plugin hybrid_simulator)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Adds a program, and makes the target `check` run it with the remaining arguments.
function(hybrid_add_check check source)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  add_custom_target(run-${name} COMMAND env HYBRID_CACHE_DIR=cache $<TARGET_FILE:${name}> ${ARGN} DEPENDS ${name})
  add_dependencies(${check} run-${name})
  set(program ${name} PARENT_SCOPE)
endfunction()

add_custom_target(check-c)
hybrid_glob(c_tests c/*.c)
foreach(source IN LISTS c_tests)
  hybrid_add_check(check-c ${source})
  target_link_libraries(${program} PRIVATE hybrid m)
endforeach()

if(HYBRID_SANITIZE)
  set(HYBRID_FUZZ_SECONDS 15 CACHE STRING "How long check-fuzz runs each fuzzer")
  add_custom_target(check-fuzz)
  hybrid_glob(fuzzers fuzz/*_fuzzer.c)
  foreach(source IN LISTS fuzzers)
    string(REGEX REPLACE ".*/(.*)_fuzzer.c" "\\1" subject ${source})
    # libFuzzer adds what it finds to the first folder, which is in the build tree.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${subject})
    file(GLOB dictionary fuzz/${subject}.dict)
    list(TRANSFORM dictionary PREPEND -dict=)
    hybrid_add_check(check-fuzz ${source} ${dictionary} -max_total_time=${HYBRID_FUZZ_SECONDS} -seed=1 -verbosity=0
                     -print_final_stats=1 corpus/${subject} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus/${subject})
    target_link_libraries(${program} PRIVATE hybrid_compiler)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer -static-libsan)
  endforeach()
  target_sources(npy_fuzzer PRIVATE ../tools/hybrid/npy.c ../tools/hybrid/array.c)
endif()

# test/python/scheduled.py loads this.
add_library(hybrid_scheduled MODULE scheduled/scheduled.c)
target_link_libraries(hybrid_scheduled PRIVATE hybrid_compiler)
target_link_options(hybrid_scheduled PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

# A stand-in for NVIDIA's driver, which test/python/gpu.py loads where there is no GPU.
hybrid_glob(simulator_sources simulator/*.c)
add_library(hybrid_simulator SHARED ${simulator_sources} ../lib/support/arena.c ../lib/support/list.c
            ../lib/support/work.c ../lib/support/assert.c)
target_compile_options(hybrid_simulator PRIVATE -O2 -frounding-math -fno-math-errno)
target_link_libraries(hybrid_simulator PRIVATE m)
set_target_properties(hybrid_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/simulator)
