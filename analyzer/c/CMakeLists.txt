# Only the helper program gradwatch-parse, made of frontend/clang/, links libclang: the library is slow to load, and some
# inputs crash it.

option(GRADWATCH_CHECK_C "Let `gradwatch check` read C, if libclang is found" ON)
if(GRADWATCH_CHECK_C)
    include(FindLibclang.cmake)
endif()

set(built FALSE)
if(TARGET gradwatch_libclang)
    set(built TRUE)
endif()
gradwatch_part("checking C (libclang)" ${built} "libclang-19-dev, or any from 17 on")
if(NOT built)
    return()
endif()

file(GLOB parser_sources CONFIGURE_DEPENDS frontend/clang/*.c)
file(GLOB ir_sources CONFIGURE_DEPENDS ir/*.c)
add_executable(gradwatch_parse ${parser_sources} ${ir_sources} frontend/inputs.c frontend/protocol.c
                               ../parsing/message.c)
target_link_libraries(gradwatch_parse PRIVATE gradwatch_private gradwatch_libclang PkgConfig::GLIB Threads::Threads
                                              ${CMAKE_DL_LIBS})
set_target_properties(gradwatch_parse PROPERTIES OUTPUT_NAME gradwatch-parse INSTALL_RPATH_USE_LINK_PATH ON
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")
install(TARGETS gradwatch_parse DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")
configure_file(frontend/fallback/omp.h "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBEXECDIR}/gradwatch/fallback/omp.h"
               COPYONLY)
install(DIRECTORY frontend/fallback DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/gradwatch")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${parser_sources})
target_sources(gradwatch_analyzer PRIVATE ${sources})
target_compile_definitions(gradwatch_analyzer PRIVATE GRADWATCH_CHECKS_C)
add_dependencies(gradwatch_analyzer gradwatch_parse)
