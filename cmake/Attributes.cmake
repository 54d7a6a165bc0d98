# The verifier refuses a `hybrid.*` attribute that no source file names, so there is no list to keep by hand.
# Run as a script, this file writes those names, from the sources under ROOT, to OUTPUT as a C array.

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE sources ${ROOT}/lib/*.[ch])
  foreach(source IN LISTS sources)
    file(STRINGS ${source} lines REGEX "\"hybrid\\.[a-z]")
    string(REGEX REPLACE "#define HY_HYBRID_[A-Z0-9_]+ \"" "" lines "${lines}")
    string(REGEX MATCHALL "\"hybrid\\.[a-z0-9_]*[a-z0-9]\"" found "${lines}")
    list(APPEND names ${found})
  endforeach()
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  list(JOIN names ",\n" names)
  file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "const char *const hy_attribute_names[] = {\n${names},\n0};\n")
  return()
endif()

hybrid_glob(naming_sources ${PROJECT_SOURCE_DIR}/lib/*.c ${PROJECT_SOURCE_DIR}/lib/*.h)
set(attribute_names ${CMAKE_CURRENT_BINARY_DIR}/attribute_names.c)
add_custom_command(
  OUTPUT ${attribute_names}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${attribute_names} -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${naming_sources} ${CMAKE_CURRENT_LIST_FILE}
  COMMENT "Listing the dialect's attributes"
  VERBATIM)
