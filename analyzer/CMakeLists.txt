# gradwatch_analyzer is linked into the command. Only the helper program gradwatch-parse, made of c/frontend/clang/,
# links libclang: the library is slow to load, and some inputs crash it.

pkg_check_modules(GLIB QUIET IMPORTED_TARGET GLOBAL glib-2.0>=2.68)
include(c/FindLibclang.cmake)

set(built FALSE)
if(GLIB_FOUND AND TARGET gradwatch_libclang)
    set(built TRUE)
endif()
gradwatch_part("analyzer" ${built} "libglib2.0-dev and libclang-19-dev (17 or later will do)")
if(NOT built)
    return()
endif()

file(GLOB parser_sources CONFIGURE_DEPENDS c/frontend/clang/*.c)
file(GLOB ir_sources CONFIGURE_DEPENDS c/ir/*.c)
add_executable(gradwatch_parse ${parser_sources} ${ir_sources} c/frontend/inputs.c c/frontend/protocol.c)
target_link_libraries(gradwatch_parse PRIVATE gradwatch_private gradwatch_libclang PkgConfig::GLIB Threads::Threads
                                              ${CMAKE_DL_LIBS})
set_target_properties(gradwatch_parse PROPERTIES OUTPUT_NAME gradwatch-parse INSTALL_RPATH_USE_LINK_PATH ON
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")
install(TARGETS gradwatch_parse DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")
configure_file(c/frontend/fallback/omp.h "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBEXECDIR}/gradwatch/fallback/omp.h"
               COPYONLY)
install(DIRECTORY c/frontend/fallback DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM library_sources ${parser_sources})
add_library(gradwatch_analyzer STATIC ${library_sources})
add_dependencies(gradwatch_analyzer gradwatch_parse)
target_link_libraries(gradwatch_analyzer PUBLIC gradwatch_rules gradwatch_effects
                      gradwatch_db PkgConfig::GLIB PkgConfig::JANSSON Threads::Threads m)

# The command finds these from its own folder, wherever the installation is moved.
file(RELATIVE_PATH libexec "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}")
file(RELATIVE_PATH include "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
target_compile_definitions(gradwatch_analyzer INTERFACE GRADWATCH_PARSER_PATH="${libexec}/gradwatch/gradwatch-parse"
                                                        GRADWATCH_INCLUDE_PATH="${include}")
