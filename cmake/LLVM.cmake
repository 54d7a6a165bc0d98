# Finds LLVM and MLIR 22 and defines two targets: hybrid_llvm_headers, and hybrid_llvm for the static archives.
# Debian's own CMake targets would link libMLIR.so and libLLVM.so, so they are not used.

find_program(HYBRID_LLVM_CONFIG NAMES llvm-config-22 llvm-config HINTS /usr/lib/llvm-22/bin /usr/lib64/llvm22/bin)
if(NOT HYBRID_LLVM_CONFIG)
  message(FATAL_ERROR "LLVM 22 was not found. Run scripts/install-dependencies, or set HYBRID_LLVM_CONFIG.")
endif()

function(hybrid_ask_llvm variable)
  execute_process(COMMAND ${HYBRID_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

hybrid_ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "${HYBRID_LLVM_CONFIG} is LLVM ${llvm_version}, not 22. Set HYBRID_LLVM_CONFIG.")
endif()
hybrid_ask_llvm(llvm_bin --bindir)
hybrid_ask_llvm(llvm_lib --libdir)
hybrid_ask_llvm(llvm_include --includedir)
hybrid_ask_llvm(llvm_has_rtti --has-rtti)

foreach(needed ${llvm_bin}/mlir-tblgen ${llvm_bin}/ld.lld ${llvm_lib}/libMLIRCAPIIR.a ${llvm_lib}/libPollyISL.a)
  if(NOT EXISTS ${needed})
    message(FATAL_ERROR "${needed} is missing. docs/building.md lists the packages to install.")
  endif()
endforeach()

# lld takes archives in any order, and links them in a second or two.
set(HYBRID_USE_LLD -B${llvm_bin} -fuse-ld=lld)

add_library(hybrid_llvm_headers INTERFACE)
target_include_directories(hybrid_llvm_headers SYSTEM INTERFACE ${llvm_include} ${llvm_include}/polly)

# The linker takes only the members that we reach. dialect/upstream.cpp and lib/pipeline/registry.c decide which.
file(GLOB archives ${llvm_lib}/libMLIR*.a ${llvm_lib}/libLLVM*.a)
list(FILTER archives EXCLUDE REGEX "Test[^/]*$")
list(APPEND archives ${llvm_lib}/libPolly.a ${llvm_lib}/libPollyISL.a)
list(JOIN archives "\"\n\"" archives)
file(CONFIGURE OUTPUT llvm-archives.rsp CONTENT "\"${archives}\"\n")

if(HYBRID_WHEEL)
  find_library(HYBRID_ZLIB NAMES libz.a z REQUIRED)
  find_library(HYBRID_ZSTD NAMES libzstd.a zstd REQUIRED)
else()
  set(HYBRID_ZLIB z)
  set(HYBRID_ZSTD zstd)
endif()

add_library(hybrid_llvm INTERFACE)
target_link_libraries(hybrid_llvm INTERFACE "-Wl,@\"${PROJECT_BINARY_DIR}/llvm-archives.rsp\""
                      ${HYBRID_ZLIB} ${HYBRID_ZSTD} gomp m ${CMAKE_DL_LIBS})
