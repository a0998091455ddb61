# The PyTorch recorder: the folder that `gradwatch run` puts on PYTHONPATH, with the C library that it loads.
set(python_dir "${CMAKE_INSTALL_LIBDIR}/gradwatch/python")

file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.c)
add_library(gradwatch_torch_shim MODULE ${shim_sources})
target_link_libraries(gradwatch_torch_shim PRIVATE gradwatch_private gradwatch_db gradwatch_rules gradwatch_support PkgConfig::JANSSON)
set_target_properties(gradwatch_torch_shim PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${python_dir}/gradwatch")
install(TARGETS gradwatch_torch_shim LIBRARY DESTINATION "${python_dir}/gradwatch")

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py *.typed)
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
