function(hybrid_tablegen output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${llvm_bin}/mlir-tblgen -I ${llvm_include} ${ARGN} HybridOps.td -o ${CMAKE_CURRENT_BINARY_DIR}/${output}
            --write-if-changed
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS HybridOps.td)
endfunction()

hybrid_tablegen(HybridDialect.h.inc -gen-dialect-decls)
hybrid_tablegen(HybridDialect.cpp.inc -gen-dialect-defs)
hybrid_tablegen(HybridOps.h.inc -gen-op-decls)
hybrid_tablegen(HybridOps.cpp.inc -gen-op-defs)
hybrid_tablegen(HybridOps.md -gen-op-doc -dialect=hybrid)

include(../cmake/Attributes.cmake)

add_library(hybrid_dialect STATIC ${attribute_names} HybridOps.cpp big_integer.cpp opt.cpp shim.cpp standard.cpp upstream.cpp
            HybridDialect.h.inc HybridDialect.cpp.inc HybridOps.h.inc HybridOps.cpp.inc HybridOps.md)
target_include_directories(hybrid_dialect SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hybrid_dialect PUBLIC hybrid_llvm_headers)

# Whatever the build type, the flags match LLVM's release archives. So ccache compiles these slow files only once.
string(TOUPPER ${CMAKE_BUILD_TYPE} build_type)
set(CMAKE_CXX_FLAGS_${build_type} "")
target_compile_options(hybrid_dialect PRIVATE -O1 -g0 -DNDEBUG -Wall -fno-exceptions -fvisibility-inlines-hidden
                       $<$<NOT:$<BOOL:${llvm_has_rtti}>>:-fno-rtti>)
