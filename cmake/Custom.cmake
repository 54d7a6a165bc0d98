# What Custom operators need besides C: one C++ file, and two texts that the library carries.

target_sources(hybrid_compiler PRIVATE lib/custom/extra.cpp)
set_source_files_properties(lib/custom/extra.cpp PROPERTIES COMPILE_OPTIONS "-O2;-Wall;-Wextra")

function(hybrid_embed name file)
  set(array ${PROJECT_BINARY_DIR}/${name}.c)
  add_custom_command(
    OUTPUT ${array}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${PROJECT_SOURCE_DIR}/${file} -DOUTPUT=${array} -DNAME=${name}
            -P ${PROJECT_SOURCE_DIR}/cmake/RuntimeBitcode.cmake
    DEPENDS ${file}
    VERBATIM)
  target_sources(hybrid_compiler PRIVATE ${array})
endfunction()

hybrid_embed(hy_aot_header include/hybrid/custom_aot_extra.h)
hybrid_embed(hy_julia_worker lib/custom/worker.jl)
