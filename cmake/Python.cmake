# Lays the package out in <build>/python, with links to the sources, so that PYTHONPATH is all a developer needs.

if(NOT DEFINED Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The package needs Python 3.11 or later, with its headers and NumPy. Put such an environment at "
                      ".venv, name it with -DPython_EXECUTABLE=..., or leave the package out with -DHYBRID_PYTHON=OFF.")
endif()
set(package ${PROJECT_BINARY_DIR}/python/hybrid)

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/hybrid ${PROJECT_SOURCE_DIR}/python/hybrid/*)
list(REMOVE_ITEM entries __pycache__)
file(GLOB stale ${package}/*)
foreach(path IN LISTS stale)
  if(IS_SYMLINK ${path})
    file(REMOVE ${path})
  endif()
endforeach()
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/hybrid/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

file(MAKE_DIRECTORY ${package}/include/hybrid ${package}/lib)
foreach(header hybrid/hybrid.h hybrid/runtime.h hybrid/custom_aot_extra.h custom_aot_extra.h)
  cmake_path(GET header FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/hybrid/${name} ${package}/include/${header} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/libhybrid.so ${package}/lib/libhybrid.so SYMBOLIC)

# PyTorch finds a back end by its entry point, which pyproject.toml gives the wheel.
set(metadata ${PROJECT_BINARY_DIR}/python/hybrid_build_tree-0.dist-info)
file(CONFIGURE OUTPUT ${metadata}/METADATA CONTENT "Metadata-Version: 2.1\nName: hybrid-build-tree\nVersion: 0\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt
     CONTENT "[torch_dynamo_backends]\nhybrid = hybrid._torch_backend:backend\n")

hybrid_glob(extension_sources python/extension/*.c)
if(extension_sources)
  add_library(hybrid_native MODULE ${extension_sources})
  target_compile_definitions(hybrid_native PRIVATE Py_LIMITED_API=0x030B0000)
  target_link_libraries(hybrid_native PRIVATE hybrid m Python::Module Python::NumPy)
  set_target_properties(hybrid_native PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                        LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden)
endif()
