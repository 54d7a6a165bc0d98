# Links every target against the glibc and the GCC libraries of the conda environment at HYBRID_SYSROOT. Compiling is
# unchanged, so ccache reuses the objects that were tested.

file(GLOB sysroot ${HYBRID_SYSROOT}/*-conda-linux-gnu/sysroot)
file(GLOB gcc_libraries ${HYBRID_SYSROOT}/lib/gcc/*-conda-linux-gnu/*)
if(NOT sysroot OR NOT gcc_libraries)
  message(FATAL_ERROR "${HYBRID_SYSROOT} lacks conda-forge's sysroot or libgcc-devel. scripts/build-wheel installs them.")
endif()
add_link_options(--sysroot=${sysroot} -B${gcc_libraries} -L${gcc_libraries} -L${HYBRID_SYSROOT}/lib
                 -L${sysroot}/usr/lib64 -Wl,--as-needed)

add_library(hybrid_old_glibc STATIC cmake/old_glibc.c)
target_compile_options(hybrid_old_glibc PRIVATE -fvisibility=hidden)
link_libraries(hybrid_old_glibc pthread dl rt)
