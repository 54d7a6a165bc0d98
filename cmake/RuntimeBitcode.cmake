# Built libraries carry the runtime inside them, so the compiler holds it as bitcode for each architecture.
# Run as a script, this file writes the bytes of INPUT to OUTPUT as a C array called NAME.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(WRITE ${OUTPUT} "const unsigned char ${NAME}[] = {${bytes}};\nconst unsigned ${NAME}_size = sizeof ${NAME};\n")
  return()
endif()

hybrid_glob(runtime_sources lib/runtime/*.c)
hybrid_glob(runtime_headers lib/runtime/*.h)
foreach(architecture x86_64 aarch64)
  set(folder ${PROJECT_BINARY_DIR}/runtime/${architecture})
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM runtime_sources REPLACE ".*/(.*)\\.c$" "\\1.bc" OUTPUT_VARIABLE parts)
  add_custom_command(
    OUTPUT ${folder}/bitcode.c
    COMMAND ${llvm_bin}/clang --target=${architecture}-unknown-linux-gnu -ffreestanding -nostdlibinc -fPIC -O2
            -fno-unroll-loops -fno-vectorize -I${PROJECT_SOURCE_DIR}/lib -c -emit-llvm ${runtime_sources}
    COMMAND ${llvm_bin}/llvm-link ${parts} -o whole.bc
    COMMAND ${CMAKE_COMMAND} -DINPUT=whole.bc -DOUTPUT=bitcode.c -DNAME=hy_runtime_${architecture}
            -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${runtime_sources} ${runtime_headers} ${CMAKE_CURRENT_LIST_FILE}
    WORKING_DIRECTORY ${folder}
    COMMENT "Compiling the runtime to bitcode for ${architecture}"
    VERBATIM)
  target_sources(hybrid_compiler PRIVATE ${folder}/bitcode.c)
endforeach()
