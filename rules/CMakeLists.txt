# gradwatch_embed(<target> <symbol> <file>) compiles a file in as `const char <symbol>[]`, which ends with a NUL.
function(gradwatch_embed target symbol file)
    cmake_path(ABSOLUTE_PATH file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(READ "${file}" bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
    set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c")
    file(CONFIGURE OUTPUT "${source}" CONTENT "const char @symbol@[] = {@bytes@ 0};\n" @ONLY)
    target_sources(${target} PRIVATE "${source}")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gradwatch_rules STATIC ${sources})
target_link_libraries(gradwatch_rules PUBLIC gradwatch_support PkgConfig::JANSSON PRIVATE Threads::Threads)

file(GLOB pages CONFIGURE_DEPENDS pages/*.md)
foreach(page IN LISTS pages)
    cmake_path(GET page STEM code)
    gradwatch_embed(gradwatch_rules gw_page_${code} "${page}")
endforeach()

add_subdirectory(effects)
add_subdirectory(judge)
