# The Python package, with the C library that it loads. In a wheel it lies at the root, and holds the other folders.
if(SKBUILD)
    set(python_dir ".")
else()
    set(python_dir "${CMAKE_INSTALL_LIBDIR}/gradwatch/python")
endif()
cmake_path(ABSOLUTE_PATH python_dir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE OUTPUT_VARIABLE package_dir)
cmake_path(APPEND package_dir gradwatch)
set(GRADWATCH_BOOT_DIR "${package_dir}/_boot" PARENT_SCOPE)

file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.c)
add_library(gradwatch_torch_shim MODULE ${shim_sources})
target_link_libraries(gradwatch_torch_shim PRIVATE gradwatch_private gradwatch_db gradwatch_judge gradwatch_rules gradwatch_support PkgConfig::JANSSON)
set_target_properties(gradwatch_torch_shim PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${python_dir}/gradwatch")
install(TARGETS gradwatch_torch_shim LIBRARY DESTINATION "${python_dir}/gradwatch")

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py *.typed gradwatch/*.cpp gradwatch/*.h)
foreach(module IN LISTS modules)
    set(source "${CMAKE_CURRENT_SOURCE_DIR}/${module}")
    set(copy "${PROJECT_BINARY_DIR}/${python_dir}/${module}")
    add_custom_command(OUTPUT "${copy}" COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${copy}" DEPENDS "${source}"
                       VERBATIM)
    list(APPEND copies "${copy}")
    cmake_path(GET module PARENT_PATH package)
    install(FILES "${source}" DESTINATION "${python_dir}/${package}")
endforeach()
add_custom_target(gradwatch_torch ALL DEPENDS ${copies} gradwatch_torch_shim)

# Where `python -m gradwatch` finds the command.
file(RELATIVE_PATH command "${package_dir}" "${CMAKE_INSTALL_FULL_BINDIR}/gradwatch")
set(note "${PROJECT_BINARY_DIR}/${python_dir}/gradwatch/command.txt")
file(CONFIGURE OUTPUT "${note}" CONTENT "${command}\n")
install(FILES "${note}" DESTINATION "${python_dir}/gradwatch")

if(SKBUILD) # compilers look for the headers in the environment's own include/
    install(DIRECTORY "${GRADWATCH_BUILD_INCLUDE_DIR}/" DESTINATION "${SKBUILD_DATA_DIR}/include")
endif()
